package mask

import (
	"slices"
	"strings"
	"unicode"
)

var (
	// credentialEndings may follow other letters, as in PGPASSWORD. credentialWords stand alone.
	credentialEndings = strings.Fields("password passwd passphrase secret token apikey credential credentials")
	credentialWords   = strings.Fields("pass pwd pw salt")
	// aboutWords end a name that only tells about a credential, such as PASSWORD_FILE.
	aboutWords = strings.Fields(`
		dir enabled endpoint expiry file header id length method mode name namespace path policy ref required
		store timeout ttl type uri url`)
	// ordinaryKeys come before "key" in the names of keys that open nothing.
	ordinaryKeys = strings.Fields("cache foreign idempotency partition primary public routing sort topology unique")
)

// namesCredential reports whether the name of a variable, key or flag says that it is one.
func namesCredential(name string) bool {
	words := wordsOf(name)
	if len(words) == 0 || slices.Contains(aboutWords, words[len(words)-1]) || name == "PWD" { // the shell's folder
		return false
	}
	if last := len(words) - 1; last > 0 && words[last] == "key" && !slices.Contains(ordinaryKeys, words[last-1]) {
		return true
	}
	return slices.ContainsFunc(words, func(word string) bool {
		ends := func(ending string) bool { return strings.HasSuffix(word, ending) }
		return slices.Contains(credentialWords, word) || slices.ContainsFunc(credentialEndings, ends)
	})
}

// wordsOf splits DB_PASSWORD, db.password or dbPassword into words in lower case.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
