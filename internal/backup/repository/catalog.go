// Package repository reads a snapshot repository of Elasticsearch or OpenSearch, as far as it takes to tell which files one snapshot needs.
// It does no I/O, and only the engine ever writes to a repository.
//
//	index-N                       the catalog, which each change replaces with the next N
//	snap-UUID.dat, meta-UUID.dat  a snapshot, and the cluster's state in it
//	indices/ID/meta-BLOB.dat      the settings and mappings of an index
//	indices/ID/SHARD/snap-UUID.dat  the blobs that the snapshot needs of a shard
//	indices/ID/SHARD/__BLOB       a Lucene file, or __BLOB.partN of it, which snapshots share
//
// All but the catalog and its like in each shard stay as they are for as long as a snapshot needs them.
package repository

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Catalog lists the snapshots.
type Catalog struct {
	Snapshots []Snapshot `json:"snapshots"`
	Indices   map[string]struct {
		ID        string   `json:"id"`
		Snapshots []string `json:"snapshots"`
	} `json:"indices"`
	// MetadataBlobs has a blob for each value in a snapshot's Metadata.
	MetadataBlobs map[string]string `json:"index_metadata_identifiers"`
}

// Snapshot is an entry of the catalog.
type Snapshot struct {
	Name string `json:"name"`
	UUID string `json:"uuid"`
	// Metadata is by the ID of an index.
	Metadata map[string]string `json:"index_metadata_lookup"`
}

// CatalogAmong returns the name of the present catalog among the files at the top, or "".
func CatalogAmong(files map[string]int64) (latest string) {
	highest := -1
	for name := range files {
		suffix, is := strings.CutPrefix(name, "index-")
		if generation, err := strconv.Atoi(suffix); is && err == nil && generation > highest {
			latest, highest = name, generation
		}
	}
	return latest
}

// Find returns nil for a snapshot that the catalog lacks.
func (c *Catalog) Find(name string) *Snapshot {
	if at := slices.IndexFunc(c.Snapshots, func(s Snapshot) bool { return s.Name == name }); at >= 0 {
		return &c.Snapshots[at]
	}
	return nil
}

// Metadata returns the files that describe a snapshot, and apart from those the one of each shard. Sizes has all files of the repository.
func (c *Catalog) Metadata(snapshot *Snapshot, sizes map[string]int64) (general, shards []string) {
	own := "snap-" + snapshot.UUID + ".dat"
	general = []string{own, "meta-" + snapshot.UUID + ".dat"}
	for _, index := range c.Indices {
		if !slices.Contains(index.Snapshots, snapshot.UUID) {
			continue
		}
		folder := path.Join("indices", index.ID)
		general = append(general, path.Join(folder, "meta-"+cmp.Or(c.MetadataBlobs[snapshot.Metadata[index.ID]], snapshot.UUID)+".dat"))
		for shard := 0; ; shard++ {
			file := path.Join(folder, strconv.Itoa(shard), own)
			if _, there := sizes[file]; !there && shard > 0 {
				break
			}
			shards = append(shards, file)
		}
	}
	return general, shards
}

// Blob is a Lucene file of a shard.
type Blob struct {
	Name   string
	Length int64
}

// Files returns the one or several that hold the blob, in a shard's folder.
func (b Blob) Files(folder string, sizes map[string]int64) (files []string, err error) {
	whole := path.Join(folder, b.Name)
	total, there := sizes[whole]
	if there {
		files = []string{whole}
	}
	for !there {
		part := whole + ".part" + strconv.Itoa(len(files))
		size, more := sizes[part]
		if !more {
			break
		}
		files, total = append(files, part), total+size
	}
	if total != b.Length {
		return nil, fmt.Errorf("%s has %d of its %d bytes", whole, total, b.Length)
	}
	return files, nil
}
