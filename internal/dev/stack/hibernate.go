package stack

import (
	"context"
	"embed"
	"io/fs"
)

//go:embed hibernate
var hibernateFiles embed.FS

// InstallHibernateApplication compiles the payment application in the folder hibernate.
// Its main class is Application, whose comment says how to drive it.
func InstallHibernateApplication(ctx context.Context) (JavaProject, error) {
	files, err := fs.Sub(hibernateFiles, "hibernate")
	if err != nil {
		return JavaProject{}, err
	}
	return InstallJavaProject(ctx, "hibernate", "the Hibernate application", files)
}
