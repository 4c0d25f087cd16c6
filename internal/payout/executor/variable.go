package executor

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
)

// variableMark stands on both sides of a variable's name in a stored body. JSON never holds
// this byte unescaped, so no row's text can pass for a variable, and plain JSON has none.
const variableMark = 0

// variablePattern matches ${NAME} in a String. An escaped one reads ${{}NAME}.
var variablePattern = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)

func appendVariable(out []byte, name string) []byte {
	out = append(out, variableMark)
	out = append(out, name...)
	return append(out, variableMark)
}

// expandVariables returns the bytes to send for a stored body, and the values that it has put in.
func expandVariables(stored []byte) (body []byte, values []string, err error) {
	for i, piece := range bytes.Split(stored, []byte{variableMark}) {
		if i%2 == 0 {
			body = append(body, piece...)
			continue
		}
		value, set := os.LookupEnv(string(piece))
		if !set {
			return nil, nil, fmt.Errorf("its body was made with the environment variable %s, which is not set: set it until this call has ended", piece)
		}
		body = appendText(body, value)
		values = append(values, value)
	}
	return body, values, nil
}
