// Makes the accounts and ACLs of .ci/secure in one run of Java, where Kafka's own tools would take one each.
//
// Each line of standard input is "user NAME MECHANISM PASSWORD", or
// "allow USER OPERATION,... RESOURCE-TYPE NAME", where a NAME that ends in * is a prefix.

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.resource.*;

class Accounts {
    public static void main(String[] args) throws Exception {
        var acls = new ArrayList<AclBinding>();
        try (var admin = Admin.create(Map.<String, Object>of("bootstrap.servers", args[0]))) {
            for (var line : new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines().toList()) {
                var words = line.split(" ");
                if (words[0].equals("user")) {
                    var scram = new ScramCredentialInfo(ScramMechanism.fromMechanismName(words[2]), 4096);
                    admin.alterUserScramCredentials(List.of(new UserScramCredentialUpsertion(words[1], scram, words[3]))).all().get();
                    continue;
                }
                var pattern = words[4].endsWith("*") ? PatternType.PREFIXED : PatternType.LITERAL;
                var resource = new ResourcePattern(ResourceType.fromString(words[3]), words[4].replace("*", ""), pattern);
                for (var operation : words[2].split(",")) {
                    acls.add(new AclBinding(resource,
                        new AccessControlEntry("User:" + words[1], "*", AclOperation.fromString(operation), AclPermissionType.ALLOW)));
                }
            }
            admin.createAcls(acls).all().get();
            // The broker hears of them a moment after the controller has answered.
            while (!admin.describeAcls(AclBindingFilter.ANY).values().get().containsAll(acls)) {
                Thread.sleep(20);
            }
        }
    }
}
