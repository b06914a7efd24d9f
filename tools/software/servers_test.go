package software

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	interop "google.golang.org/grpc/interop/grpc_testing"
)

// These servers may call home, so they run only on Lagom, and without -net. The host runs only their clients.

// patience is for any one answer. The first waits for the server to be compiled.
const patience = 20 * time.Minute

// A server is a program on Lagom, one of whose ports is published.
type server struct {
	t       *testing.T
	address string // on the host
	cmd     *exec.Cmd
	log     strings.Builder
}

// serve returns once lagom listens. That keeps clients waiting until the program does.
func serve(t *testing.T, arch, folder, port string, args ...string) *server {
	free, err := net.Listen("tcp4", "127.0.0.1:0")
	check(t, err)
	check(t, free.Close())
	s := &server{t: t, address: free.Addr().String()}
	s.cmd = onLagom(t, arch, folder, append([]string{"-publish", s.address + ":" + port}, args...)...)
	s.cmd.Stderr = io.MultiWriter(&s.log, t.Output())
	check(t, s.cmd.Start())
	t.Cleanup(func() { s.cmd.Wait() }) // the end of the test has killed it, if it still ran
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		conn, err := net.Dial("tcp4", s.address)
		if err == nil {
			check(t, conn.Close())
			return s
		}
		if time.Since(start) > time.Minute {
			t.Fatal(err)
		}
	}
}

// stop sends SIGTERM, which must end the program with some status. Its log must have none of some words.
func (s *server) stop(status int, complaints ...string) {
	s.t.Helper()
	check(s.t, s.cmd.Process.Signal(syscall.SIGTERM))
	if err := s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != status {
		s.t.Errorf("after SIGTERM: %v, want status %d", err, status)
	}
	for _, word := range complaints {
		if strings.Contains(s.log.String(), word) {
			s.t.Errorf("the log has %q", word)
		}
	}
}

func noise(size int) []byte {
	b := make([]byte, size)
	rand.Read(b)
	return b
}

// writeCertificate makes cert.pem and key.pem for localhost.
func writeCertificate(t *testing.T, folder string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour)}
	template.Subject.CommonName = "localhost"
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(folder, "cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o666))
	check(t, os.WriteFile(filepath.Join(folder, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
}

// Caddy keeps its defaults, so it also listens for HTTP/3, for redirects and for its administrator.
const caddyfile = `localhost:8443 {
	tls FOLDER/cert.pem FOLDER/key.pem
	root FOLDER/site
	file_server browse
}
`

func TestCaddyServesASharedFolderToCurlOverHTTP2(t *testing.T) {
	eachArch(t, func(t *testing.T, arch string) {
		folder, downloads := t.TempDir(), t.TempDir()
		writeCertificate(t, folder)
		check(t, os.WriteFile(folder+"/Caddyfile", []byte(strings.ReplaceAll(caddyfile, "FOLDER", folder)), 0o666))
		check(t, os.Mkdir(folder+"/site", 0o777))
		files := map[string][]byte{}
		add := func(name string, size int) {
			files[name] = noise(size)
			check(t, os.WriteFile(folder+"/site/"+name, files[name], 0o666))
		}
		add("large", 8<<20)
		for i := range 20 {
			add(fmt.Sprint("small", i), 1000*i)
		}
		caddy := serve(t, arch, folder, "8443", "github.com/caddyserver/caddy/v2/cmd/caddy", "run", "--config", folder+"/Caddyfile")
		curl := func(args ...string) string {
			t.Helper()
			flags := []string{"--disable", "--silent", "--show-error", "--noproxy", "*", "--http2", "--cacert", folder + "/cert.pem",
				"--connect-to", "::" + caddy.address, "--connect-timeout", fmt.Sprint(patience.Seconds())}
			return output(t, exec.CommandContext(t.Context(), "curl", slices.Concat(flags, args)...), 0)
		}
		const site, version = "https://localhost:8443/", "HTTP/%{http_version} %{http_code}\n"

		if listing := curl("--write-out", version, site); !strings.Contains(listing, "small19") || !strings.HasSuffix(listing, "HTTP/2 200\n") {
			t.Errorf("the folder's page is\n%s", listing)
		}
		add("late", 100) // while it runs
		got := curl("--parallel", "--no-progress-meter", "--write-out", version, "--output-dir", downloads, "--remote-name-all", site+"{large,late}", site+"small[0-19]")
		if want := strings.Repeat("HTTP/2 200\n", len(files)); got != want {
			t.Errorf("the answers are\n%swant\n%s", got, want)
		}
		for name, want := range files {
			if got, err := os.ReadFile(filepath.Join(downloads, name)); err != nil || !bytes.Equal(got, want) {
				t.Errorf("the %d bytes of %s are not the folder's %d: %v", len(got), name, len(want), err)
			}
		}
		if got, want := curl("--write-out", version, "--range", "5000000-5000099", site+"large"), string(files["large"][5000000:][:100])+"HTTP/2 206\n"; got != want {
			t.Errorf("a range is %q, want %q", got, want)
		}
		caddy.stop(0, `"level":"error"`)
	})
}

func TestNATSCarriesMessagesBetweenClientsOnTheHost(t *testing.T) {
	eachArch(t, func(t *testing.T, arch string) {
		server := serve(t, arch, t.TempDir(), "4222", "github.com/nats-io/nats-server/v2")
		connect := func() *nats.Conn {
			c, err := nats.Connect(server.address, nats.Timeout(patience), nats.NoReconnect())
			check(t, err)
			t.Cleanup(c.Close)
			return c
		}
		subscribe := func(c *nats.Conn, subject string) *nats.Subscription {
			s, err := c.SubscribeSync(subject)
			check(t, err)
			check(t, c.FlushTimeout(patience))
			return s
		}
		publisher, readers := connect(), []*nats.Subscription{subscribe(connect(), "news.*"), subscribe(connect(), "news.>")}
		messages := [][]byte{noise(int(publisher.MaxPayload()))}
		for i := range 10_000 {
			messages = append(messages, noise(i%500))
		}
		for _, m := range messages {
			check(t, publisher.Publish("news.today", m))
		}
		for _, reader := range readers {
			for i, want := range messages {
				got, err := reader.NextMsg(patience)
				check(t, err)
				if !bytes.Equal(got.Data, want) {
					t.Fatalf("message %d is not the one that was published", i)
				}
			}
		}

		responder := connect()
		_, err := responder.Subscribe("shout", func(m *nats.Msg) { m.Respond(bytes.ToUpper(m.Data)) })
		check(t, err)
		check(t, responder.FlushTimeout(patience))
		for i := range 100 {
			answer, err := publisher.Request("shout", fmt.Append(nil, "hej ", i), patience)
			check(t, err)
			if want := fmt.Sprint("HEJ ", i); string(answer.Data) != want {
				t.Fatalf("the answer is %q, want %q", answer.Data, want)
			}
		}
		server.stop(0, "[ERR]", "[FTL]")
	})
}

// The server is the one with which gRPC's implementations test each other. It answers with as many bytes as it is asked for.
func TestGRPCServerStreams(t *testing.T) {
	eachArch(t, func(t *testing.T, arch string) {
		server := serve(t, arch, t.TempDir(), "10000", "google.golang.org/grpc/interop/server")
		conn, err := grpc.NewClient("passthrough:///"+server.address, grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithNoProxy(), grpc.WithConnectParams(grpc.ConnectParams{MinConnectTimeout: patience}))
		check(t, err)
		defer conn.Close()
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		client, sizes, total := interop.NewTestServiceClient(conn), []int{1 << 20}, 1<<20
		for i := range 200 {
			sizes, total = append(sizes, i*i), total+i*i
		}
		askFor := func(sizes ...int) *interop.StreamingOutputCallRequest {
			request := new(interop.StreamingOutputCallRequest)
			for _, size := range sizes {
				request.ResponseParameters = append(request.ResponseParameters, &interop.ResponseParameters{Size: int32(size)})
			}
			return request
		}
		type answers interface {
			Recv() (*interop.StreamingOutputCallResponse, error)
		}
		expect := func(from answers, size int) {
			t.Helper()
			answer, err := from.Recv()
			check(t, err)
			if body := answer.GetPayload().GetBody(); !bytes.Equal(body, make([]byte, size)) {
				t.Fatalf("an answer of %d bytes is not %d zeros", len(body), size)
			}
		}
		expectEnd := func(from answers) {
			t.Helper()
			if _, err := from.Recv(); err != io.EOF {
				t.Fatalf("the stream ends with %v", err)
			}
		}

		down, err := client.StreamingOutputCall(ctx, askFor(sizes...))
		check(t, err)
		for _, size := range sizes {
			expect(down, size)
		}
		expectEnd(down)

		up, err := client.StreamingInputCall(ctx)
		check(t, err)
		for _, size := range sizes {
			check(t, up.Send(&interop.StreamingInputCallRequest{Payload: &interop.Payload{Body: noise(size)}}))
		}
		if sum, err := up.CloseAndRecv(); err != nil || int(sum.AggregatedPayloadSize) != total {
			t.Fatalf("the server has counted %v, %v; want %d bytes", sum, err, total)
		}

		both, err := client.FullDuplexCall(ctx)
		check(t, err)
		for _, size := range sizes {
			check(t, both.Send(askFor(size)))
			expect(both, size)
		}
		check(t, both.CloseSend())
		expectEnd(both)
		server.stop(128+int(syscall.SIGTERM), "ERROR")
	})
}
