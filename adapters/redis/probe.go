package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"

	goredis "github.com/redis/go-redis/v9"
)

var errCluster = errors.New("the server is part of a cluster, so the scheme must end in +cluster")

// probe makes the first contact. It fails only on what waiting would not cure.
func (b *Broker) probe(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := b.checkServer(bounded)
	if err == nil {
		_, err = b.beat(bounded)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && !isTransient(err):
		return err
	}
	b.setHealth(err)
	return nil
}

// Ping fails unless Redis answers now. Open does not, since a node can do without it for a while.
func (b *Broker) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return b.checkServer(ctx)
}

// checkServer tries what an unsuitable server refuses.
func (b *Broker) checkServer(ctx context.Context) error {
	err := b.client.SPublish(ctx, b.names.signals(""), "").Err()
	if err == nil && b.cluster == nil {
		err = b.client.Exists(ctx, b.names.nodes(), string(b.names)+"{elsewhere}").Err()
	}
	_, moved := goredis.IsMovedError(err)
	switch {
	case goredis.HasErrorPrefix(err, "unknown command"):
		return fmt.Errorf("the server is older than version 7.0, or is a sentinel and the scheme lacks +sentinel: %w", err)
	case moved || goredis.HasErrorPrefix(err, "CROSSSLOT"):
		return errCluster
	case errors.Is(err, goredis.Nil):
		return fmt.Errorf("no sentinel knows this master_name: %w", err)
	case errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE):
		return cmp.Or(b.readAlert(ctx, err), err)
	}
	return err
}

// readAlert asks a server that hung up for its reason. TLS 1.3 refuses a client's
// certificate after the handshake, so a client that writes first may never read why.
func (b *Broker) readAlert(ctx context.Context, hangUp error) error {
	var dialer tls.Dialer
	if b.cluster != nil {
		dialer.Config = b.cluster.Options().TLSConfig
	} else {
		dialer.Config = b.client.(*goredis.Client).Options().TLSConfig
	}
	op, _ := errors.AsType[*net.OpError](hangUp)
	if op == nil || dialer.Config == nil {
		return nil
	}
	conn, err := dialer.DialContext(ctx, "tcp", op.Addr.String())
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_, err = conn.Read(make([]byte, 1))
	return err
}

// isTransient reports whether an error may pass without anyone changing a setting.
func isTransient(err error) bool {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	op, _ := errors.AsType[*net.OpError](err)
	alert := op != nil && op.Op == "remote error"
	if badCertificate || notTLS || alert || errors.Is(err, errCluster) {
		return false
	}
	reply, refused := errors.AsType[goredis.Error](err)
	return !refused || slices.ContainsFunc(passingRefusals, func(prefix string) bool { return goredis.HasErrorPrefix(reply, prefix) })
}

var passingRefusals = []string{
	"ASK", "BUSY", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MISCONF", "MOVED", "NOREPLICAS", "OOM", "READONLY", "TRYAGAIN",
	"max number of clients",
}
