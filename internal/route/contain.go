package route

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// Contain turns a panic into an error, so that a fault in one route parks that and does not end the transfers' process.
// The error names the place and not the panic's value, which may be a row's.
func Contain(work func() error) (err error) {
	defer func() {
		if recover() == nil {
			return
		}
		var callers [16]uintptr
		frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
		frame, more := frames.Next()
		for more && strings.HasPrefix(frame.Function, "runtime.") {
			frame, more = frames.Next()
		}
		err = fmt.Errorf("binlane has a fault at %s:%d, in %s: please report it", path.Base(frame.File), frame.Line, path.Base(frame.Function))
	}()
	return work()
}
