import io.confluent.parallelconsumer.ParallelConsumerOptions;
import io.confluent.parallelconsumer.ParallelStreamProcessor;
import java.util.List;

/** Parallel Consumer with key ordering: one call for each record, and no ledger. */
public class Parallel {
    // Both are above the defaults, so that its threads do not run out of records.
    private static final int BUFFERED_RECORDS = 10_000;
    private static final int RECORDS_PER_POLL = 5_000;

    public static void main(String[] args) {
        Payer payer = Payer.of(args);
        ParallelStreamProcessor<String, byte[]> processor = ParallelStreamProcessor.createEosStreamProcessor(
            ParallelConsumerOptions.<String, byte[]>builder()
                .ordering(ParallelConsumerOptions.ProcessingOrder.KEY)
                .maxConcurrency(payer.inFlight())
                .messageBufferSize(BUFFERED_RECORDS)
                .consumer(payer.consumer(RECORDS_PER_POLL))
                .build());
        processor.subscribe(List.of(payer.topic()));
        processor.poll(context -> payer.pay(context.value()));
    }
}
