package main

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/ledger"
)

// signatureFlags are --by and --note.
func signatureFlags(cmd *cobra.Command, s *ledger.Signature) {
	s.By = currentUser()
	cmd.Flags().Var((*shortText)(&s.By), "by", "`who` decides")
	cmd.Flags().Var((*shortText)(&s.Note), "note", "`why`")
}

type shortText string

func (t *shortText) String() string { return string(*t) }
func (t *shortText) Type() string   { return "string" }

func (t *shortText) Set(text string) error {
	if len(text) > longestNote {
		return fmt.Errorf("it takes at most %d bytes: shorten it", longestNote)
	}
	*t = shortText(text)
	return nil
}

// currentUser falls back on the number, since a container's user may have no name.
func currentUser() string {
	name := "uid " + strconv.Itoa(os.Getuid())
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	return cmp.Or(os.Getenv("USER"), name)
}
