package mask

import (
	"slices"
	"strings"
)

var (
	// credentials make a name a credential's wherever a word ends in one, as in PGPASSWORD.
	credentials = strings.Fields(`TOKEN SECRET PASSWORD PASSWD PASSPHRASE CREDENTIAL APIKEY`)
	// lastWords do so only as a whole word at the name's end.
	lastWords = strings.Fields(`KEY PAT PASS AUTH`)
	// openKeys come before a KEY that opens nothing.
	openKeys = strings.Fields(`PUBLIC PUB PUBLISHABLE CACHE SORT PARTITION PRIMARY FOREIGN ROUTING IDEMPOTENCY PROJECT`)
	// descriptions end the name of a variable that says what or where a credential is.
	descriptions = strings.Fields(`NAME TYPE KIND MODE METHOD SCHEME FORMAT ALGORITHM ALG PROVIDER BACKEND STORE HELPER
		MANAGER SOURCE POLICY SCOPE SCOPES AUDIENCE ISSUER HEADER PREFIX FIELD VAR ENV ENVIRONMENT VERSION LENGTH LIMIT TTL
		EXPIRY EXPIRATION TIMEOUT ENABLED REQUIRED USER USERNAME COMMAND CMD
		FILE PATH DIR FOLDER HOME LOCATION HOST PORT ENDPOINT URL URI REGION NAMESPACE ARN`)
)

func words(name string) []string {
	return strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r < 'A' || r > 'Z' })
}

// describes reports whether a name is that of a kind or a place.
func describes(words []string) bool {
	return len(words) > 0 && slices.Contains(descriptions, words[len(words)-1])
}

// namesCredential reports whether a variable's name says that it holds a credential.
func namesCredential(name string) bool {
	words := words(name)
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	switch {
	case slices.Contains(words, "WEBHOOK") && (last == "URL" || last == "URI"):
		return true // whoever knows the address can post to it
	case describes(words):
		return false
	case last == "KEY" && len(words) > 1 && slices.Contains(openKeys, words[len(words)-2]):
		words = words[:len(words)-1]
	case slices.Contains(lastWords, last), slices.Contains(words, "WEBHOOK"):
		return true
	}
	return slices.ContainsFunc(words, endsInCredential) || strings.Contains(strings.Join(words, "_"), "API_KEY")
}

func endsInCredential(word string) bool {
	word = strings.TrimSuffix(word, "S")
	return slices.ContainsFunc(credentials, func(end string) bool {
		return strings.HasSuffix(word, end) || strings.HasSuffix(word, end+"KEY")
	})
}

// isPlainWord is true of a value such as "production", which a list may name beside its credentials.
func isPlainWord(value string) bool {
	return len(value) <= 12 && !strings.ContainsFunc(value, func(r rune) bool { return r < 'a' || r > 'z' })
}
