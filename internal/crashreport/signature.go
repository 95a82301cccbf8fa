package crashreport

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"

	"github.com/profstore/profstore/internal/owncode"
	"github.com/profstore/profstore/store/model"
)

// signatureLength is the number of hexadecimal digits in a signature. Signatures are stored, so a
// change to what goes into them splits each group in two.
const signatureLength = 12

// signed returns the ending of a crash, whose signature is made of its cause and the parts.
func signed(cause model.Cause, title, function string, parts ...string) model.Ending {
	sum := sha256.Sum256([]byte(string(cause) + "\n" + strings.Join(parts, "\n")))
	return model.Ending{Cause: cause, Title: clip(title), Function: strings.Clone(function), Signature: hex.EncodeToString(sum[:signatureLength/2])}
}

func (c *Crash) fingerprint() []string {
	if c.Recursion == nil || !c.isOverflow() {
		return c.Stack.fingerprint()
	}
	if own := c.Recursion.ownFunctions(c.Stack); len(own) > 0 {
		return own
	}
	return c.Stack[c.Recursion.To:].fingerprint()[1:] // who began a library's recursion
}

// fingerprint returns the functions that say which fault it is: the library's that was called, and the
// program's innermost two. A helper or a dependency fails in the same way for every mistake of its
// callers, so those are followed out of their package.
func (s Stack) fingerprint() []string {
	callee := s.Callee()
	if owncode.IsRuntime(callee) || owncode.IsRecorder(callee, "") || strings.HasPrefix(callee, "[") || strings.HasPrefix(callee, "__") {
		callee = "" // which of them shows depends on the compiler, or as for strlen on the processor
	}
	names := []string{callee}
	if s.Site() == nil {
		return append(names, s.crashSite())
	}
	own, home, left := 0, "", false
	for _, f := range s {
		name := withoutMajorVersion(f.Function)
		if !isOwn(f) || slices.Contains(names, name) || isWrapper(f) {
			continue
		}
		if len(names) == 1 {
			home = packageOf(name)
		}
		dependency, outside := owncode.IsDependency(f.File), packageOf(name) != home
		if len(names) == 1 || !dependency && (own < 2 || outside && !left && home != "main") {
			names, left = append(names, name), left || outside
			if !dependency {
				own++
			}
		}
	}
	return names
}

// packageOf returns the import path of a Go function, and "" for most others.
func packageOf(function string) string {
	name, _, _ := strings.Cut(function, "[")
	last := strings.LastIndexByte(name, '/') + 1
	return name[:last+max(strings.IndexByte(name[last:], '.'), 0)]
}

// withoutMajorVersion takes the "/v2" out of a module's path.
func withoutMajorVersion(function string) string {
	before, after, _ := strings.Cut(function, "/v")
	if rest := strings.TrimLeft(after, "0123456789"); rest != after && rest != "" && (rest[0] == '/' || rest[0] == '.') {
		return before + rest
	}
	return function
}

// withoutClosureNumbers turns "main.serve.func2.1" into "main.serve.func".
func withoutClosureNumbers(function string) string {
	if trimmed := strings.TrimRight(function, ".0123456789"); strings.HasSuffix(trimmed, ".func") {
		return trimmed
	}
	return function
}

// panicKind returns what the message of a panic says of its cause. In the program's own message any word
// may be a value, such as a user's name, but seldom the first of a sentence.
func panicKind(message string) string {
	text := strings.TrimPrefix(firstLine(message), "panic: ")
	text, _, _ = strings.Cut(text, " [recovered")
	if text, ok := strings.CutPrefix(text, "runtime error: "); ok {
		if end := strings.IndexAny(text, "[0123456789"); end >= 0 {
			text = text[:end]
		}
		return strings.TrimSpace(text)
	}
	if word, _, more := strings.Cut(text, " "); more && isWord(word) {
		return word
	}
	return ""
}

func isWord(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
}

func firstWord(text string) string {
	word, _, _ := strings.Cut(text, " ")
	return strings.TrimSuffix(word, ":")
}

// gist returns the first plain words of a log line, which is all that there is to go by without a stack.
func gist(line string) string {
	const maxWords = 3
	var words []string
	for token := range strings.FieldsSeq(firstLine(line)) {
		if word := strings.TrimRight(token, ":,;."); isWord(word) && len(words) < maxWords {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}
