import { Api } from "../../client/base/api.ts";

const bodyOf = (body) => (typeof body === "string" || body instanceof Uint8Array ? { body } : { json: body });

/** The CLI's client, for any path and any body, since tests also send what the API's types forbid. */
export class LooseApi extends Api {
  get(path, query?) {
    return super.get(path, { query });
  }

  post(path, body?, query?) {
    return super.post(path, { query, ...bodyOf(body) });
  }

  put(path, body) {
    return super.put(path, bodyOf(body));
  }

  patch(path, body) {
    return super.patch(path, bodyOf(body));
  }

  delete(path, query?) {
    return super.delete(path, { query });
  }

  list(pathAndQuery, query?, max?) {
    const [path, search] = pathAndQuery.split("?");
    return super.list(path, { query: { ...Object.fromEntries(new URLSearchParams(search)), ...query }, max });
  }
}
