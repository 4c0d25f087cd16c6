import io.confluent.parallelconsumer.ParallelConsumerOptions;
import io.confluent.parallelconsumer.ParallelStreamProcessor;
import java.util.List;

/** Parallel Consumer with key ordering: one call for each record, and no ledger. */
public class Parallel {
    public static void main(String[] args) {
        Payer payer = Payer.of(args);
        ParallelStreamProcessor<String, byte[]> processor = ParallelStreamProcessor.createEosStreamProcessor(
            ParallelConsumerOptions.<String, byte[]>builder()
                .ordering(ParallelConsumerOptions.ProcessingOrder.KEY)
                .maxConcurrency(payer.inFlight())
                .consumer(payer.consumer(Integer.getInteger("poll", 500)))
                .build());
        processor.subscribe(List.of(payer.topic()));
        processor.poll(context -> payer.pay(context.value()));
    }
}
