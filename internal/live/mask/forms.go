package mask

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// base64Line is where the base64 command wraps its output.
const base64Line = 76

// forms returns the ways in which a program may write a value.
func forms(value string) []string {
	inJSON, _ := json.Marshal(value)
	quoted := strconv.Quote(value) // as JSON that leaves <, > and & alone
	all := []string{
		value, string(inJSON[1 : len(inJSON)-1]), quoted[1 : len(quoted)-1], strings.ReplaceAll(quoted[1:len(quoted)-1], "/", `\/`),
		url.QueryEscape(value), strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), url.PathEscape(value), url.UserPassword("", value).String()[1:],
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := encoding.EncodeToString([]byte(value))
		for line := range slices.Chunk([]byte(whole), base64Line) {
			all = append(all, string(line))
		}
		// Inside a longer text, such as user:password, the value starts at any of three offsets.
		// The characters that it does not share with its neighbours are the same in each.
		const bitsInByte, bitsInCharacter = 8, 6
		for offset := range 3 {
			text := encoding.EncodeToString(append(make([]byte, offset), value...))
			all = append(all, text[(offset*bitsInByte+bitsInCharacter-1)/bitsInCharacter:(offset+len(value))*bitsInByte/bitsInCharacter])
		}
	}
	return all
}
