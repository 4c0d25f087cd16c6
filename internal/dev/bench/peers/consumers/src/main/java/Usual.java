import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** The usual design: each consumer takes a few records, runs them by user on its threads, and waits for all. */
public class Usual {
    private static final int CONSUMERS = 3;
    private static final int RECORDS_PER_POLL = 20;

    public static void main(String[] args) {
        Payer payer = Payer.of(args);
        for (int i = 0; i < CONSUMERS; i++) {
            TopicPartition partition = new TopicPartition(payer.topic(), i);
            new Thread(() -> consume(payer, partition)).start();
        }
    }

    private static void consume(Payer payer, TopicPartition partition) {
        ExecutorService threads = Executors.newFixedThreadPool(payer.inFlight() / CONSUMERS);
        KafkaConsumer<String, byte[]> consumer = payer.consumer(RECORDS_PER_POLL);
        consumer.assign(List.of(partition)); // so that it loses no time to a rebalance
        while (true) {
            Map<String, List<byte[]>> byUser = new LinkedHashMap<>();
            for (ConsumerRecord<String, byte[]> record : consumer.poll(Duration.ofSeconds(1))) {
                byUser.computeIfAbsent(record.key(), user -> new ArrayList<>()).add(record.value());
            }
            CompletableFuture.allOf(byUser.values().stream()
                .map(values -> CompletableFuture.runAsync(() -> values.forEach(payer::pay), threads))
                .toArray(CompletableFuture[]::new)).join();
            consumer.commitAsync();
        }
    }
}
