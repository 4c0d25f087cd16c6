package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/cenkalti/backoff/v5"
)

// ManifestSuffix follows a file's name in that of its manifest.
const ManifestSuffix = ".manifest.json"

const (
	draftSuffix = ".part"
	useDirect   = "set export.sftp.direct: true"
)

var errTaken = errors.New("a file of that name holds other bytes, or cannot be read to compare them: choose another name, or replace it with --force")

// place is a file's name, on this machine or on an SFTP server.
type place struct {
	name    string
	replace bool
	// direct means that files are written under their own names.
	direct, noManifest bool
}

func newPlace(name string, replace bool) (*place, error) {
	if _, base := path.Split(name); base == "" || base == "." || base == ".." {
		return nil, errors.New("this names a folder: add the file's name")
	}
	return &place{name: name, replace: replace}, nil
}

// newDraft never gives a name twice, so no try can rename what another has half written.
func (p *place) newDraft() string {
	folder, _ := path.Split(p.name)
	return folder + ".binlane-" + newToken() + draftSuffix
}

// store puts the batch there and then its manifest, from whichever stage the delivery is at.
func (p *place) store(ctx context.Context, on files, d *delivery) (err error) {
	if d.Stage == Begun {
		if err := p.settle(ctx, on, d); err != nil {
			return err
		}
	}
	wanted := !p.noManifest
	if d.Stage == Owed {
		err = p.storeFile(ctx, on, d)
	} else if _, missing := on.stat(p.name); errors.Is(missing, fs.ErrNotExist) {
		wanted = false // the receiver has taken the file, with its manifest or without waiting for one
	}
	if err == nil && wanted {
		err = p.storeManifest(on, d.Manifest)
	}
	if err != nil {
		return err
	}
	return d.reach(ctx, Delivered)
}

func (p *place) storeFile(ctx context.Context, on files, d *delivery) error {
	found, err := look(on, p.name, d.batch.Bytes, d.batch.SHA256)
	switch {
	case err != nil:
		return err
	case found == same:
		err = d.begin(ctx, "")
	case found != absent && found != hidden && !p.replace:
		return errTaken
	case p.direct:
		err = p.writeDirectly(ctx, on, d)
	default:
		err = p.writeDraft(ctx, on, d)
	}
	if err == nil {
		return d.reach(ctx, Arrived)
	}
	if d.Stage != Begun {
		return err
	}
	// If the connection is gone too, the next try finds out.
	if unknown, is := errors.AsType[doubt](p.settle(ctx, on, d)); is {
		return doubtf("%s (%s)", unknown.cause, err)
	}
	if d.Stage == Arrived {
		return nil
	}
	return err
}

// writeDraft begins once the draft exists and before it is whole. From then on, a draft that is still there has not been delivered.
func (p *place) writeDraft(ctx context.Context, on files, d *delivery) error {
	draft := p.newDraft()
	err := on.create(draft, false, func() error { return d.begin(ctx, draft) }, d.content(ctx))
	if d.Stage != Begun {
		_ = on.remove(draft)
	}
	if err != nil {
		return err
	}
	if _, err := on.stat(p.name); err == nil && !p.replace {
		return errTaken // another run was quicker
	}
	if err := d.confirm(ctx); err != nil {
		return err
	}
	if p.replace {
		err = free(on, p.name+ManifestSuffix, p.name)
	} else if _, stale := on.stat(p.name + ManifestSuffix); stale == nil {
		err = free(on, p.name+ManifestSuffix)
	}
	if err != nil {
		return err
	}
	return on.rename(draft, p.name)
}

func (p *place) writeDirectly(ctx context.Context, on files, d *delivery) error {
	if p.replace {
		_ = on.remove(p.name + ManifestSuffix) // the account may have no right to, and the new one is written over it
	}
	if err := d.begin(ctx, ""); err != nil {
		return err
	}
	if err := d.confirm(ctx); err != nil {
		return d.release(ctx, err)
	}
	opened := false
	err := on.create(p.name, p.replace, func() error { opened = true; return nil }, d.content(ctx))
	if !opened && (refused(err) || errors.Is(err, fs.ErrNotExist)) {
		return d.release(ctx, err)
	}
	return err
}

// settle finds out what has become of a try that was cut off.
func (p *place) settle(ctx context.Context, on files, d *delivery) error {
	if d.Draft != "" {
		switch err := p.takeBack(on, d.Draft); {
		case err == nil:
			return d.release(ctx, nil)
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
	}
	switch found, err := look(on, p.name, d.Manifest.Bytes, d.Manifest.SHA256); {
	case err != nil:
		return err
	case found == same, found == unreadable && d.Draft != "": // only a whole draft is renamed
		return d.reach(ctx, Arrived)
	case d.Draft == "":
		return doubtf("its upload was cut off, and the whole file cannot be found there")
	}
	return doubtf("its draft %s is gone, and the file cannot be found; for an SFTP receiver that collects each file when it is closed, %s",
		path.Base(d.Draft), useDirect)
}

// takeBack makes sure that a draft is never renamed, even by a process that was frozen. Its error is fs.ErrNotExist if it comes too late.
func (p *place) takeBack(on files, draft string) error {
	// A server that keeps its files as objects may say that it has removed one which was not there.
	if _, err := on.stat(draft); err != nil && !refused(err) {
		return err
	}
	err := on.remove(draft)
	if refused(err) {
		err = on.rename(draft, strings.TrimSuffix(draft, draftSuffix)+"-void"+draftSuffix)
	}
	if !refused(err) {
		return err
	}
	// An account that may not rename cannot have delivered a draft which is still there.
	switch _, missing := on.stat(draft); {
	case refused(missing):
		return doubtf("the account may not rename, remove or look for its draft %s; %s", path.Base(draft), useDirect)
	case missing != nil || p.direct:
		return missing
	}
	return err
}

func (p *place) storeManifest(on files, m *Manifest) error {
	name := p.name + ManifestSuffix
	text, sum := m.encoded()
	if found, err := look(on, name, int64(len(text)), sum); err != nil || found == same {
		return err
	}
	write := func(name string) error {
		return on.create(name, true, func() error { return nil }, bytes.NewReader(text))
	}
	if p.direct {
		return manifestFailure(write(name))
	}
	draft := p.newDraft()
	err := write(draft)
	if err == nil {
		err = free(on, name)
	}
	if err == nil {
		err = on.rename(draft, name)
	}
	if err != nil {
		_ = on.remove(draft)
	}
	return manifestFailure(err)
}

func manifestFailure(err error) error {
	if refused(err) {
		return backoff.Permanent(fmt.Errorf("the file has arrived, but its manifest is refused (%w): if an SFTP receiver takes none, set export.sftp.manifest: false", err))
	}
	return err
}

// explain makes an error that only a person can put right permanent, and adds its fix.
func (p *place) explain(err error, ifNoRename string) error {
	folder := path.Dir(p.name)
	switch _, ofRecord := errors.AsType[recordError](err); {
	case Lasting(err), ofRecord:
		return err
	case errors.Is(err, fs.ErrNotExist):
		return backoff.Permanent(fmt.Errorf("there is no folder %s: create it", folder))
	case errors.Is(err, fs.ErrPermission) && p.direct:
		return backoff.Permanent(fmt.Errorf("%w: the account must be able to create files in %s", fs.ErrPermission, folder))
	case errors.Is(err, fs.ErrPermission):
		return backoff.Permanent(fmt.Errorf("%w: the account must be able to create and rename files in %s%s", fs.ErrPermission, folder, ifNoRename))
	case errors.Is(err, errTaken), errors.Is(err, errNoFile):
		return backoff.Permanent(err)
	}
	return err
}
