package repository

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// BlobsOf reads a shard's snap-UUID.dat, from a repository with compress: false. That is a document in Smile, a binary JSON,
// between Lucene's header and footer. Blobs whose names begin with "v__" are within the document, and are left out.
func BlobsOf(text []byte) (blobs []Blob, err error) {
	_, document, found := bytes.Cut(text[:min(len(text), smileWithin)], []byte(smileMark))
	if !found {
		return nil, errors.New("it holds no Smile document")
	}
	r, listed := &smile{rest: text[min(len(text), smileWithin)-len(document):]}, false
	r.take(1) // The flags change no token's meaning.
	r.object(func(key string) {
		if key != "files" {
			r.skip()
			return
		}
		listed = true
		r.array(func() {
			if blob := r.blob(); !strings.HasPrefix(blob.Name, "v__") {
				blobs = append(blobs, blob)
			}
		})
	})
	if r.err == nil && !listed {
		return nil, errors.New("it lists no files")
	}
	return blobs, r.err
}

func (r *smile) blob() (blob Blob) {
	r.object(func(key string) {
		switch key {
		case "name":
			blob.Name, _ = r.scalar()
		case "length":
			_, blob.Length = r.scalar()
		default:
			r.skip()
		}
	})
	if r.err == nil && (!strings.Contains(blob.Name, "__") || strings.Contains(blob.Name, "/")) {
		r.err = fmt.Errorf("%.40q is not the name of a blob", blob.Name)
	}
	return blob
}
