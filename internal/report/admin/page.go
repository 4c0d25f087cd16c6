package admin

import (
	"embed"
	"net/http"
)

//go:embed page
var page embed.FS

func addPage(routes *http.ServeMux) {
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page/index.html") })
	routes.Handle("GET /page/{file}", http.FileServerFS(page))
}
