package spool

import (
	"strconv"
	"testing"
)

func TestAnIndexKeepsEachKeysLastNumbersAsItGrows(t *testing.T) {
	const keys = heldKeys + firstSlots
	var x Index
	defer x.Reset()
	for round := range uint64(2) {
		for key := uint64(0); key < keys; key += round + 1 {
			if err := x.Put([]byte(strconv.FormatUint(key, 10)), Numbers{key, round}); err != nil {
				t.Fatal(err)
			}
		}
	}
	for key := range uint64(keys + 100) {
		got, found, err := x.Get([]byte(strconv.FormatUint(key, 10)))
		if want := (Numbers{key, 1 - key%2}); err != nil || found != (key < keys) || found && got != want {
			t.Fatalf("key %d has %v, %t: %v", key, got, found, err)
		}
	}
	x.Reset()
	if _, found, err := x.Get([]byte("0")); found || err != nil {
		t.Errorf("after a reset the key is found: %t, %v", found, err)
	}
}
