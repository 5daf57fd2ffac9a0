package parser

import "strings"

// longestSuggestion bounds the quadratic cost of comparing two words.
const longestSuggestion = 256

// Suggest returns the candidate that word is most likely a misspelling of,
// ignoring case. Of equally near candidates it takes the first.
func Suggest(word string, candidates []string) (string, bool) {
	typed := []rune(strings.ToUpper(word))
	if len(typed) > longestSuggestion {
		return "", false
	}
	// One slip is allowed in a word of two to five letters, two in up to eleven, then three.
	limit := min(len(typed)-1, 1+len(typed)/6, 3)
	best, found := "", false
	for _, candidate := range candidates {
		meant := []rune(strings.ToUpper(candidate))
		if max(len(typed)-len(meant), len(meant)-len(typed)) > limit {
			continue
		}
		if d := distance(typed, meant); d <= limit {
			best, found, limit = candidate, true, d-1
		}
	}
	return best, found
}

// distance counts the letters added, dropped, changed or swapped between a and b.
func distance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
