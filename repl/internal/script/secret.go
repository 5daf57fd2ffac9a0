package script

import (
	"regexp"
	"strings"
)

const secretWord = `(?:password|secret|jaas\.config|user\.info|token|keystore\.key|key\.pem)`

var (
	urlPassword = regexp.MustCompile(`://[^\s:/@']*:([^\s'/]+|[^\s'/0-9][^\s']*)@`)
	// secretTail is all that follows the name of a secret, since a mistyped statement does not show where one ends.
	secretTail = regexp.MustCompile(`(?is)(?:` + strings.Join([]string{
		`\bSET\s+['"]?[\w.]*` + secretWord + `['"]?`,
		`\bDEFINE\s+\w*(?:password|secret)\w*`,
		`'[\w.]+\.` + secretWord + `'\s*=`,                     // among WITH's properties
		`\b(?:sasl|ssl|auth)\.[\w.]*` + secretWord + `\s*[=:]`, // a pasted line of a file
		`LoginModule\s+required`,
	}, "|") + `)[\s=]*(\S.*)`)
)

// Conceal returns text with a * for each byte of what may be a secret, so that places in it stay right.
func Conceal(text string) string { return mask(mask(text, urlPassword), secretTail) }

func mask(text string, pattern *regexp.Regexp) string {
	masked := []byte(text)
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		for i := match[2]; i < match[3]; i++ {
			if masked[i] != '\n' {
				masked[i] = '*'
			}
		}
	}
	return string(masked)
}

// conceal hides the secrets of a statement's lines, and a message that may quote one.
func (s Statement) conceal(message string, at int) (Statement, string) {
	plain := s.lines
	s.lines = Conceal(plain)
	if i := s.start + at; at > 0 && i < len(plain) && s.lines[i] != plain[i] {
		message = "the statement is wrong here, in what may be a secret; logins belong in a file for --config"
	}
	return s, message
}
