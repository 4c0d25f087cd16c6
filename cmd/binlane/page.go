package main

import "github.com/binlane/binlane/internal/admin"

func (p *pipeline) startAdmin(listen string) (*admin.Server, error) {
	return admin.Start(listen, p.health)
}
