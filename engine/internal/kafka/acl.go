package kafka

import (
	"errors"

	"github.com/IBM/sarama"
)

// ErrDenied means that the account lacks an ACL.
var ErrDenied = errors.New("access denied")

// An acl is a right that a request needs, and the code by which a broker says that it is missing.
type acl struct {
	code sarama.KError
	text string
}

func onTopic(operation, topic string) acl {
	return acl{sarama.ErrTopicAuthorizationFailed, operation + " on topic " + topic}
}

// toSee allows for a misspelt name: Kafka does not tell such an account whether a topic exists.
func toSee(topic string) acl {
	return onTopic("Describe", topic+" (Read or Write includes it), if that name is right")
}

func onGroup(operation, group string) acl {
	return acl{sarama.ErrGroupAuthorizationFailed, operation + " on group " + group}
}

func onTransactionalID(id string) acl {
	return acl{sarama.ErrTransactionalIDAuthorizationFailed, "Write on transactional id " + id}
}

// usualACLs are what a code means unless the request's maker knows better.
var usualACLs = map[sarama.KError]string{
	sarama.ErrTopicAuthorizationFailed:           "Read on the topic",
	sarama.ErrGroupAuthorizationFailed:           "Read on the group",
	sarama.ErrClusterAuthorizationFailed:         "Describe on the cluster",
	sarama.ErrTransactionalIDAuthorizationFailed: "Write on the transactional id",
}

func (a acl) missing() error {
	return &failure{
		text:   "access denied; ask the cluster's administrator for the ACL " + a.text,
		causes: []error{a.code, ErrDenied}, permanent: true,
	}
}

// needs names the ACL that err is for the want of, if it is one of these. A
// broker says only what kind of resource it has refused.
func needs(err error, acls ...acl) error {
	for _, a := range acls {
		if errors.Is(err, a.code) {
			return a.missing()
		}
	}
	return err
}
