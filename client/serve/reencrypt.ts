import { messageOf } from "../../shared/protocol/errors.ts";
import type { Page } from "../../shared/protocol/page.ts";
import { Api } from "../base/api.ts";

/** The last step of a key's rotation. Until it is done, the gateway opens old data with the retired key. */
export async function reencryptTenants(url: string, operatorToken: string): Promise<void> {
  const operator = new Api({ url, key: operatorToken });
  let cursor: string | undefined;
  try {
    do {
      const page: Page<string> = JSON.parse(
        (await operator.request("POST", "/v1/reencrypt", { query: { cursor } })).text,
      );
      cursor = page.nextCursor;
    } while (cursor !== undefined);
  } catch (error) {
    throw new Error(
      `${messageOf(error)}\nThe old key may still open some data. Nothing is lost: rotate the key again.`,
    );
  }
}
