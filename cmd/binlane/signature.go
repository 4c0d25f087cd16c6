package main

import (
	"cmp"
	"os"
	"os/user"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/binlane/binlane/internal/payout/ledger"
)

const longestNote = 2000

// signatureFlags are --by and --note.
func signatureFlags(cmd *cobra.Command, s *ledger.Signature) {
	s.By = currentUser()
	by := ""
	cmd.Flags().Func("by", "`who` decides (default $USER, or the account's name)", func(text string) error {
		if err := (*oneValue)(&by).Set(text); err != nil {
			return err
		}
		return setShort(&s.By, text)
	})
	cmd.Flags().Func("note", "`why`", func(text string) error { return setShort(&s.Note, text) })
}

func setShort(target *string, text string) error {
	if len(text) > longestNote {
		return usagef("--by and --note take at most %d bytes each: shorten them", longestNote)
	}
	*target = text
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
