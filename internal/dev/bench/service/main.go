// Service answers each POST at once, and a GET with how many it has had. It listens on the address that it is given.
// It is a program of its own so that no contender has the advantage of sharing its process.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"sync/atomic"
)

func main() {
	var taken atomic.Int64
	http.HandleFunc("POST /", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // the client learns of a failure
		taken.Add(1)
	})
	http.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, taken.Load()) })
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
