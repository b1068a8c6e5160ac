package bptl;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import org.apache.hc.client5.http.impl.io.PoolingHttpClientConnectionManagerBuilder;
import org.camunda.bpm.client.ExternalTaskClient;

/** Camunda's client, tuned for a backlog, completing no-op tasks 100 at a time. */
public final class Worker {
  private static final int AT_ONCE = 100;

  private Worker() {}

  /** The arguments are the engine's URL and a topic. */
  public static void main(String[] arguments) {
    var connections =
        PoolingHttpClientConnectionManagerBuilder.create()
            .setMaxConnTotal(AT_ONCE + 1)
            .setMaxConnPerRoute(AT_ONCE + 1)
            .build();
    // By itself the client handles one task at a time.
    ExecutorService threads = Executors.newCachedThreadPool();
    Semaphore room = new Semaphore(AT_ONCE);
    ExternalTaskClient.create()
        .baseUrl(arguments[0])
        .maxTasks(AT_ONCE)
        .asyncResponseTimeout(20_000)
        .disableBackoffStrategy()
        .customizeHttpClient(http -> http.setConnectionManager(connections))
        .build()
        .subscribe(arguments[1])
        .handler(
            (task, service) -> {
              room.acquireUninterruptibly();
              threads.execute(
                  () -> {
                    try {
                      service.complete(task);
                    } finally {
                      room.release();
                    }
                  });
            })
        .open();
  }
}
