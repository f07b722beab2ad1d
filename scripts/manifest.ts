import type { WorkerManifest } from "../client/serve/manifest.ts";
import type { WranglerConfig } from "./wrangler-config.ts";

/** Restates a wrangler file for the local launcher, so that an installed package needs no wrangler. */
export function manifestOf(config: WranglerConfig, modules: string[]): WorkerManifest {
  const { services, durable_objects, queues } = config;
  return {
    name: config.name,
    modules,
    vars: config.vars,
    options: {
      compatibilityDate: config.compatibility_date,
      compatibilityFlags: config.compatibility_flags,
      serviceBindings: Object.fromEntries(
        services.map(({ binding, service, entrypoint }) => [binding, { name: service, entrypoint }]),
      ),
      durableObjects: Object.fromEntries(
        durable_objects.bindings.map(({ name, class_name, script_name }) => [
          name,
          // An idle object closes its database, and cannot open it again on a full disk. Every verdict needs a Tenant.
          { className: class_name, scriptName: script_name, useSQLite: true, unsafePreventEviction: name === "TENANT" },
        ]),
      ),
      queueProducers: Object.fromEntries(queues.producers.map(({ binding, queue }) => [binding, queue])),
      queueConsumers: Object.fromEntries(
        queues.consumers.map((consumer) => [
          consumer.queue,
          {
            maxBatchSize: consumer.max_batch_size,
            maxBatchTimeout: consumer.max_batch_timeout,
            maxRetries: consumer.max_retries,
            retryDelay: consumer.retry_delay,
          },
        ]),
      ),
    },
  };
}
