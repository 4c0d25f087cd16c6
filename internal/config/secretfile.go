package config

import (
	"errors"
	"maps"
	"path/filepath"
	"strings"

	"github.com/binlane/binlane/internal/payout/executor"
	"github.com/binlane/binlane/internal/platform/secretfile"
)

// readVariableFile returns the absolute path and the text of a ${file:PATH}. Each file is read once, so that all its uses agree.
func (f *file) readVariableFile(written string) (path, text string, err error) {
	path = written
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.absoluteFolder(), path)
	}
	if strings.Contains(path, "}") {
		return "", "", errors.New(`the configuration's folder has a "}" in its path`)
	}
	text, known := f.texts[path]
	if known {
		return path, text, nil
	}
	if text, err = secretfile.Read(path); err != nil {
		return "", "", err
	}
	if f.texts == nil {
		f.texts = map[string]string{}
	}
	f.texts[path] = text
	return path, text, nil
}

// absoluteFolder stays the same if the process changes its working directory later.
func (f *file) absoluteFolder() string {
	if f.folder == "" {
		f.folder = filepath.Dir(f.path)
		if absolute, err := filepath.Abs(f.folder); err == nil { // or else no file can be read in it
			f.folder = absolute
		}
	}
	return f.folder
}

// followFiles returns what read makes of the executor's section, with the means to read it again when a file in it changes.
func followFiles(v value, read func(section) executor.Config) executor.Config {
	// A copy of the configuration's file collects the files of this section alone.
	base := *v.file
	base.folder = base.absoluteFolder()
	readWith := func(texts map[string]string) (executor.Config, error) {
		own := base
		own.texts = maps.Clone(texts)
		call := read(value{file: &own, node: v.node, key: v.key, line: v.line}.section(executorKeys))
		call.Files = own.texts
		return call, own.err
	}
	call, err := readWith(nil)
	v.file.err = err
	if len(call.Files) > 0 {
		call.Reread = readWith
	}
	return call
}
