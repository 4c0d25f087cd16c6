package executor

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/binlane/binlane/internal/payout/template"
)

const (
	// variableMark stands on both sides of a variable's name in a stored body. No format holds
	// this byte unescaped, so no row's text can pass for a variable, and plain JSON has none.
	variableMark = 0
	// FilePrefix begins the name of a variable that is a file.
	FilePrefix = "file:"
)

// variablePattern matches ${NAME} and ${file:PATH} in a String. An escaped one reads ${{}NAME}.
var variablePattern = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*|file:[^}\x00]+)\}`)

func appendVariable(out []byte, name string) []byte {
	out = append(out, variableMark)
	out = append(out, name...)
	return append(out, variableMark)
}

// expandVariables returns the bytes to send for a stored body, and the values that it has put in.
func (e *Executor) expandVariables(ctx context.Context, stored []byte, escape template.Escaper) (body []byte, values []string, err error) {
	for i, piece := range bytes.Split(stored, []byte{variableMark}) {
		if i%2 == 0 {
			body = append(body, piece...)
			continue
		}
		value, err := e.variable(ctx, string(piece))
		if err != nil {
			return nil, nil, err
		}
		escaped, err := escape(value)
		if err != nil {
			return nil, nil, fmt.Errorf("${%s} in its body %w", piece, err)
		}
		body = append(body, escaped...)
		values = append(values, value)
	}
	return body, values, nil
}

func (e *Executor) variable(ctx context.Context, name string) (string, error) {
	if path, isFile := strings.CutPrefix(name, FilePrefix); isFile {
		ctx, cancel := preparing(ctx)
		defer cancel()
		return e.files.Read(ctx, path)
	}
	value, set := os.LookupEnv(name)
	if !set {
		return "", fmt.Errorf("its body was made with the environment variable %s, which is not set: set it until this call has ended", name)
	}
	return value, nil
}
