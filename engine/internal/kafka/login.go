package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
)

// The SASL mechanisms.
const (
	Plain       = sarama.SASLTypePlaintext
	ScramSHA256 = sarama.SASLTypeSCRAMSHA256
	ScramSHA512 = sarama.SASLTypeSCRAMSHA512
	OAuthBearer = sarama.SASLTypeOAuth
)

// ErrNoToken is what a Login's Token wraps when asking again cannot help.
var ErrNoToken = errors.New("a token was refused")

// A Login is a SASL account. A connection logs in when it opens, and again
// before the session that the broker granted runs out.
type Login struct {
	Mechanism      string
	User, Password string
	// Token returns a current token for OAuthBearer, which is sent with the Extensions.
	Token      func(context.Context) (string, error)
	Extensions map[string]string
}

func (l *Login) configure(config *sarama.Config) {
	sasl := &config.Net.SASL
	sasl.Enable, sasl.Version, sasl.Mechanism = true, sarama.SASLHandshakeV1, sarama.SASLMechanism(l.Mechanism)
	sasl.User, sasl.Password = l.User, l.Password
	sasl.TokenProvider = tokenProvider{context.Background(), l}
	sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient {
		if l.Mechanism == ScramSHA256 {
			return &scramClient{hash: scram.SHA256}
		}
		return &scramClient{hash: scram.SHA512}
	}
}

// A tokenProvider holds a context because sarama passes none.
type tokenProvider struct {
	ctx   context.Context
	login *Login
}

// Token returns nothing if the login needs no token.
func (p tokenProvider) Token() (*sarama.AccessToken, error) {
	if p.login == nil || p.login.Token == nil {
		return nil, nil
	}
	token, err := p.login.Token(p.ctx)
	if err != nil {
		return nil, &failure{text: err.Error(), permanent: errors.Is(err, ErrNoToken)}
	}
	return &sarama.AccessToken{Token: token, Extensions: p.login.Extensions}, nil
}

type scramClient struct {
	*scram.ClientConversation
	hash scram.HashGeneratorFcn
}

// Begin leaves out SASLprep, as Kafka does.
func (s *scramClient) Begin(user, password, authzID string) error {
	client, err := s.hash.NewClientUnprepped(user, password, authzID)
	if err == nil {
		s.ClientConversation = client.NewConversation()
	}
	return err
}

// refusal explains err if it is the failure of a login, and otherwise returns
// nil. The broker's own words are left out, since they may quote a token.
func (l *Login) refusal(addr string, err error) error {
	if ours, ok := errors.AsType[*failure](err); ok {
		return ours
	}
	switch {
	case l == nil:
	case errors.Is(err, sarama.ErrSASLAuthenticationFailed):
		return permanentf("the broker at %s refused %s", addr, l.advice())
	case errors.Is(err, sarama.ErrUnsupportedSASLMechanism):
		return permanentf("the broker at %s does not offer %s; set sasl.mechanism to one that it does", addr, l.Mechanism)
	case errors.Is(err, sarama.ErrIllegalSASLState):
		return permanentf("the broker at %s takes no SASL login on this port; check the port, or set security.protocol to SSL or PLAINTEXT", addr)
	}
	return nil
}

func (l *Login) advice() string {
	if l.Mechanism == OAuthBearer {
		return fmt.Sprintf("the token of client %s; check its scope and extensions, and that the cluster trusts its issuer", l.User)
	}
	return fmt.Sprintf("the login of user %s; check the user name and password, and that the account is for %s", l.User, l.Mechanism)
}
