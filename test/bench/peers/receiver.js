// Answers each POST with its first argument, and the status in its second.
// GET /N waits until N events have come, and answers with their count.
import { createServer } from "node:http";

const answer = Buffer.from(process.argv[2] ?? "");
const status = Number(process.argv[3] ?? 200);
const headers = { "content-type": "application/json", "content-length": answer.length };
let count = 0;
let waiting = [];

function release() {
  for (const { atLeast, response } of waiting) if (count >= atLeast) response.end(String(count));
  waiting = waiting.filter(({ atLeast }) => count < atLeast);
}

const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
  request.resume().on("end", () => {
    if (request.method === "GET") {
      waiting.push({ atLeast: Number(request.url.slice(1)), response });
    } else {
      count += Number(request.headers["hookyard-batch-events"] ?? 1);
      response.writeHead(status, headers).end(answer);
    }
    if (waiting.length > 0) release();
  });
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
