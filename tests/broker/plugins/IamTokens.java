import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/**
 * Accepts a token of Amazon's signer that is for eu-west-1 and has not expired. The user is the
 * access key's id. The signature is not checked.
 */
public class IamTokens implements AuthenticateCallbackHandler {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmssX");

    record Token(String value, String principalName, Long startTimeMs, long lifetimeMs,
                 Set<String> scope) implements OAuthBearerToken {}

    @Override
    public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
        if (!(callbacks[0] instanceof OAuthBearerValidatorCallback login)) {
            throw new UnsupportedCallbackException(callbacks[0]);
        }
        String url = new String(Base64.getUrlDecoder().decode(login.tokenValue()));
        Map<String, String> query = new HashMap<>();
        for (String pair : url.split("\\?")[1].split("&")) {
            query.put(pair.split("=")[0], pair.split("=")[1]);
        }
        String[] credential = query.get("X-Amz-Credential").split("%2F");
        long start = Instant.from(TIME.parse(query.get("X-Amz-Date"))).toEpochMilli();
        long end = start + 1000 * Long.parseLong(query.get("X-Amz-Expires"));
        if (credential[2].equals("eu-west-1") && end > System.currentTimeMillis()) {
            login.token(new Token(login.tokenValue(), credential[0], start, end, Set.of()));
        } else {
            login.error("invalid_token", null, null);
        }
    }

    @Override
    public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> jaas) {}

    @Override
    public void close() {}
}
