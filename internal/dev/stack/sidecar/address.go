package sidecar

// ServeAt is Serve at a given admin address, as for a page that is to outlast a restart.
func (p Program) ServeAt(admin string, args ...string) (*Process, error) {
	started, err := p.Start(append(args, "--listen", admin)...)
	started.admin = admin
	return started, err
}
