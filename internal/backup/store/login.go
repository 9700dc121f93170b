package store

import (
	"os"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

// loginFor takes the location's keys, or else what the environment names. It never asks for the node's own role,
// which no spec should be able to borrow.
func loginFor(at backup.Location) (*credentials.Credentials, error) {
	switch {
	case at.AccessKey != "":
		return credentials.NewStaticV4(at.AccessKey, at.SecretKey, at.Token), nil
	case os.Getenv("AWS_ACCESS_KEY_ID") != "":
		return credentials.NewEnvAWS(), nil
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		return credentials.NewIAM(os.Getenv("AWS_ENDPOINT_URL_STS")), nil
	case os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
		return credentials.NewIAM(""), nil
	}
	return nil, protocol.Lasting("there is no login for %s; give s3.secretName, or a podTemplate whose ServiceAccount has a workload identity", at)
}
