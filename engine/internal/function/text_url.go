package function

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"tumble/engine/internal/value"
)

// formEscapes turns Go's query escaping into that of an HTML form, which Java uses.
var formEscapes = strings.NewReplacer("%2A", "*", "~", "%7E")

var urlFunctions = []*Function{
	stringFunction("URL_ENCODE_PARAM", func(env *Env, text string) value.Value {
		return env.built(value.KindString, append(env.Scratch[:0], formEscapes.Replace(url.QueryEscape(text))...))
	}, "Escapes text for use in a query string, as an HTML form does: a space becomes a plus sign.",
		Example{"URL_ENCODE_PARAM('tea & jam')", `"tea+%26+jam"`}),
	stringFunction("URL_DECODE_PARAM", func(env *Env, text string) value.Value { return unescaped(env, url.QueryUnescape, text) },
		"Undoes URL_ENCODE_PARAM.", Example{"URL_DECODE_PARAM('tea+%26+jam')", `"tea & jam"`}),
	urlPart("PROTOCOL", "-> STRING", "the scheme of a URL", `"https"`, func(_ *Env, u *url.URL, args []value.Value) value.Value {
		return unlessEmpty(args[0].Str()[:len(u.Scheme)]) // as written: Parse changes its case
	}),
	urlPart("HOST", "-> STRING", "the host of a URL", `"shop.example"`, func(_ *Env, u *url.URL, _ []value.Value) value.Value {
		return unlessEmpty(strings.TrimSuffix(u.Host, ":"+u.Port()))
	}),
	urlPart("PORT", "-> INT", "the port written in a URL", "8443", func(_ *Env, u *url.URL, _ []value.Value) value.Value {
		if port, err := strconv.ParseInt(u.Port(), 10, 32); err == nil {
			return value.Int(int32(port))
		}
		return value.Null
	}),
	urlPart("PATH", "-> STRING", "the decoded path of a URL, which may be empty", `"/tea/green"`, func(_ *Env, u *url.URL, _ []value.Value) value.Value {
		if u.Opaque != "" {
			return value.Null
		}
		return value.String(u.Path)
	}),
	urlPart("QUERY", "-> STRING", "the decoded query string of a URL", `"size=50 g&gift"`, func(env *Env, u *url.URL, _ []value.Value) value.Value {
		if u.RawQuery == "" && !u.ForceQuery {
			return value.Null
		}
		return unescaped(env, url.PathUnescape, u.RawQuery)
	}),
	urlPart("FRAGMENT", "-> STRING", "the decoded part of a URL after its #", `"top"`, func(_ *Env, u *url.URL, args []value.Value) value.Value {
		if !strings.Contains(args[0].Str(), "#") {
			return value.Null
		}
		return value.String(u.Fragment)
	}),
	{
		Name: "URL_EXTRACT_PARAMETER",
		Doc: "Returns the value of the first parameter with a name in the query string of a URL, or NULL if it has none. " +
			"Percent escapes are decoded; a plus sign stays as it is.",
		Examples:  []Example{{"URL_EXTRACT_PARAMETER(" + exampleURL + ", 'size')", `"50 g"`}},
		Overloads: []Overload{{Sig: "url STRING, name STRING -> STRING", Eval: ofURL(urlParameter)}},
	},
}

const exampleURL = "'https://shop.example:8443/tea/green?size=50%20g&gift#top'"

type urlReader func(env *Env, u *url.URL, args []value.Value) value.Value

func urlPart(part, result, what, want string, read urlReader) *Function {
	name := "URL_EXTRACT_" + part
	return &Function{
		Name:      name,
		Doc:       "Returns " + what + ", or NULL if there is none.",
		Examples:  []Example{{name + "(" + exampleURL + ")", want}},
		Overloads: []Overload{{Sig: "url STRING " + result, Eval: ofURL(read)}},
	}
}

func ofURL(read urlReader) Eval {
	return func(env *Env, args []value.Value) value.Value {
		text := args[0].Str()
		if i := strings.IndexAny(text, " \"<>\\^`{|}"); i >= 0 {
			return env.Fail(fmt.Errorf("%.80q is not a URL: %q must be escaped", text, text[i]))
		}
		u, err := url.Parse(text)
		if err != nil {
			return env.Fail(fmt.Errorf("%.80q is not a URL: %w", text, errors.Unwrap(err)))
		}
		return read(env, u, args)
	}
}

func urlParameter(env *Env, u *url.URL, args []value.Value) value.Value {
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		escapedName, escaped, hasValue := strings.Cut(parameter, "=")
		if name, err := url.PathUnescape(escapedName); err != nil || name != args[1].Str() {
			continue
		}
		if !hasValue {
			break
		}
		return unescaped(env, url.PathUnescape, escaped)
	}
	return value.Null
}

func unescaped(env *Env, unescape func(string) (string, error), text string) value.Value {
	plain, err := unescape(text)
	return env.valueOrFail(value.String(strings.ToValidUTF8(plain, "\uFFFD")), err)
}

func unlessEmpty(text string) value.Value {
	if text == "" {
		return value.Null
	}
	return value.String(text)
}
