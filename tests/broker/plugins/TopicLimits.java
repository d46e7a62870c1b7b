import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/**
 * Holds topics named "hosted-..." to the limits of Confluent Cloud. For "hosted-terse-..." it does
 * not say what the limits are, and it also refuses to keep records for over 90 days.
 */
public class TopicLimits implements CreateTopicPolicy {
    @Override
    public void validate(RequestMetadata request) {
        if (request.topic().startsWith("hosted-")) {
            limit(request, "max.message.bytes", 0, 8_388_608);
            limit(request, "segment.bytes", 52_428_800, 1_073_741_824);
            limit(request, "segment.ms", 14_400_000, Long.MAX_VALUE);
        }
        if (request.topic().startsWith("hosted-terse-")) {
            limit(request, "retention.ms", 0, 90 * 86_400_000L);
            limit(request, "retention.bytes", 0, 0);
        }
    }

    private static void limit(RequestMetadata request, String key, long least, long most) {
        String value = request.configs().get(key);
        if (value == null || (least <= Long.parseLong(value) && Long.parseLong(value) <= most)) {
            return;
        }
        throw new PolicyViolationException(request.topic().startsWith("hosted-terse-")
            ? "Not allowed."
            : key + " is '" + value + "', and must be from " + least + " to " + most + ".");
    }

    @Override
    public void configure(Map<String, ?> configs) {}

    @Override
    public void close() {}
}
