import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** What both peers share: their arguments, their Kafka client, and the same call that binlane makes. */
record Payer(String broker, String topic, String group, String url, int inFlight) {
    private static final ObjectMapper JSON = new ObjectMapper();

    static Payer of(String[] args) {
        // The default keeps five idle connections, and would open a new one for most calls.
        System.setProperty("http.maxConnections", args[4]);
        System.setProperty("sun.net.http.retryPost", "false");
        return new Payer(args[0], args[1], args[2], args[3], Integer.parseInt(args[4]));
    }

    KafkaConsumer<String, byte[]> consumer(int recordsPerPoll) {
        Map<String, Object> settings = new HashMap<>();
        settings.put("bootstrap.servers", broker);
        settings.put("group.id", group);
        settings.put("auto.offset.reset", "earliest");
        settings.put("enable.auto.commit", "false");
        settings.put("max.poll.records", recordsPerPoll);
        return new KafkaConsumer<>(settings, new StringDeserializer(), new ByteArrayDeserializer());
    }

    void pay(byte[] value) {
        try {
            JsonNode record = JSON.readTree(value);
            String id = record.get("transfer_id").asText();
            ObjectNode body = ((ObjectNode) record).retain("transfer_id", "user_id", "fields");
            HttpURLConnection call = (HttpURLConnection) URI.create(url.replace("{id}", id)).toURL().openConnection();
            call.setDoOutput(true);
            call.setRequestProperty("Content-Type", "application/json");
            call.setRequestProperty("Idempotency-Key", group + ":" + id + ":1");
            try (OutputStream request = call.getOutputStream()) {
                request.write(JSON.writeValueAsBytes(body));
            }
            try (InputStream answer = call.getInputStream()) {
                if (!JSON.readTree(answer.readAllBytes()).path("result").asText().equals("paid")) {
                    throw new IOException("the bank did not pay");
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
