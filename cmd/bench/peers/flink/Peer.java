import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.functions.ScalarFunction;

/**
 * The benchmark's windowed aggregate in Flink SQL, on a local mini-cluster.
 *
 * <p>Arguments: brokers, folder, source, sink. It prints "started" at the first record and "done"
 * when the last is committed.
 */
public final class Peer {
  private static volatile boolean started;

  /** Passes every record, and marks the end of start-up. */
  public static final class Mark extends ScalarFunction {
    private static final long serialVersionUID = 1;

    public boolean eval(Long amount) {
      if (!started) {
        started = true;
        System.out.println("started");
      }
      return true;
    }
  }

  public static void main(String[] args) throws Exception {
    TableEnvironment tables =
        TableEnvironment.create(
            EnvironmentSettings.newInstance().withConfiguration(settings(args[1])).build());
    tables.createTemporaryFunction("mark", Mark.class);
    tables.executeSql(
        """
        CREATE TABLE events (
          account STRING, amount BIGINT, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp',
          WATERMARK FOR ts AS ts - INTERVAL '0.001' SECOND
        ) WITH (
          'connector' = 'kafka', 'properties.bootstrap.servers' = '%s', 'topic' = '%s',
          'key.format' = 'raw', 'key.fields' = 'account',
          'value.format' = 'json', 'value.fields-include' = 'EXCEPT_KEY',
          'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset',
          'properties.group.id' = '%s', 'properties.isolation.level' = 'read_committed',
          'properties.max.partition.fetch.bytes' = '2097152',
          'properties.receive.buffer.bytes' = '-1'
        )"""
            .formatted(args[0], args[2], args[3]));
    tables.executeSql(
        """
        CREATE TABLE results (account STRING, `start` BIGINT, n BIGINT, total BIGINT) WITH (
          'connector' = 'kafka', 'properties.bootstrap.servers' = '%s', 'topic' = '%2$s',
          'key.format' = 'raw', 'key.fields' = 'account', 'value.format' = 'json',
          'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '%2$s',
          'properties.transaction.timeout.ms' = '600000', 'properties.compression.type' = 'lz4',
          'properties.batch.size' = '262144', 'properties.linger.ms' = '100'
        )"""
            .formatted(args[0], args[3]));
    tables
        .executeSql(
            """
            INSERT INTO results
            SELECT account,
              CAST(TIMESTAMPDIFF(MINUTE, TIMESTAMP '1970-01-01 00:00:00', window_start) AS BIGINT)
                * 60000,
              COUNT(*), SUM(amount)
            FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
            WHERE mark(amount)
            GROUP BY account, window_start, window_end""")
        .await();
    System.out.println("done");
    System.exit(0);
  }

  private static Configuration settings(String folder) {
    Configuration c = new Configuration();
    c.setString("parallelism.default", "" + Runtime.getRuntime().availableProcessors());
    c.setString("pipeline.object-reuse", "true");
    c.setString("execution.checkpointing.interval", "1s");
    c.setString("execution.checkpointing.dir", "file://" + folder);
    c.setString("restart-strategy.type", "none");
    c.setString("table.local-time-zone", "UTC");
    c.setString("table.exec.mini-batch.enabled", "true");
    c.setString("table.exec.mini-batch.allow-latency", "1s");
    c.setString("table.exec.mini-batch.size", "100000");
    c.setString("table.optimizer.agg-phase-strategy", "TWO_PHASE");
    c.setString("io.tmp.dirs", folder);
    c.setString("rest.bind-address", "127.0.0.1");
    c.setString("jobmanager.bind-host", "127.0.0.1");
    c.setString("taskmanager.bind-host", "127.0.0.1");
    return c;
  }
}
