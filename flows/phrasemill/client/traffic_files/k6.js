// Sends each request of k6.jsonl once, in order: k6 run --no-usage-report k6.js
//
//   -e VUS=50     how many requests may be under way at once (default 10)
//   -e SPEED=1    keep the requests' own pace; 60 plays an hour in a minute (default: no pauses)
//   -e DATA=FILE  another file of requests
//
// A variable in the URL or a header is filled in from the environment.
import { sleep } from "k6";
import { SharedArray } from "k6/data";
import execution from "k6/execution";
import http from "k6/http";

const settings = { /* method and headers */ };
const lines = new SharedArray("requests", () => open(__ENV.DATA || "./k6.jsonl").split("\n").filter(Boolean));
const speed = Number(__ENV.SPEED || 0);

// A query cannot name a variable, since it is percent-encoded in the URL.
function filled(text, escape) {
  return text.replace(/\$\{([A-Z_][A-Z0-9_]*)\}/g, (_, name) => {
    if (!__ENV[name]) throw new Error(`the requests need the variable ${name}; set it in the environment`);
    return escape(__ENV[name]);
  });
}

const headers = Object.fromEntries(Object.entries(settings.headers).map(([name, text]) => [name, filled(text, String)]));
filled(JSON.parse(lines[0]).url, String); // A missing variable stops k6 before it sends anything.

export const options = {
  discardResponseBodies: true,
  scenarios: {
    searches: {
      executor: "shared-iterations",
      iterations: lines.length,
      vus: Math.min(Number(__ENV.VUS || 10), lines.length),
      maxDuration: "8760h", // k6 would otherwise stop after ten minutes.
    },
  },
};

export default function () {
  const request = JSON.parse(lines[execution.scenario.iterationInTest]);
  if (speed > 0) {
    sleep(Math.max(0, execution.scenario.startTime + request.at / speed - Date.now()) / 1000);
  }
  const url = filled(request.url, encodeURIComponent);
  // With one name, k6 keeps one series of metrics, and not one for each URL.
  http.request(settings.method, url, request.body, { headers, tags: { name: "search" } });
}
