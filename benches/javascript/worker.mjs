// The peer in the benchmark: Camunda's client, tuned for a backlog, completing no-op tasks.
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

new Client(config).subscribe("noop", complete);
