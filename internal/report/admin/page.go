package admin

import (
	"embed"
	"net/http"
)

//go:embed page
var page embed.FS

// inlineScript allows the one script that stands in index.html, by its digest.
const inlineScript = "'sha256-Y0XQXim+tYaQcAlmS1dYZNrXaA35dbh2JJjuetb29NM='"

func addPage(routes *http.ServeMux) {
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page/index.html") })
	routes.Handle("GET /page/{file}", http.FileServerFS(page))
}
