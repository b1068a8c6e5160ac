// A peer in the benchmarks: Camunda's client, tuned for a backlog, completing no-op tasks.
// Usage: node worker.mjs ENGINE_URL TOPIC
import { argv } from "node:process";
import { Client } from "camunda-external-task-client-js";

/** @type {import("camunda-external-task-client-js").ClientConfig} */
const config = {
  baseUrl: argv[2],
  maxTasks: 100,
  maxParallelExecutions: 100,
  interval: 0,
  asyncResponseTimeout: 20000,
};

/** @param {import("camunda-external-task-client-js").HandlerArgs} job */
async function complete({ task, taskService }) {
  await taskService.complete(task);
}

new Client(config).subscribe(argv[3], complete);
