# shellcheck shell=bash
# Packs image archives and loads them into the nodes.

file_name() { tr '/:' '__' <<<"$1"; }
cached_archive() { echo "$cache/images/$(file_name "$1").tar"; }

# pack_image REF ROOTFS CONFIG writes a one-layer image to the cache. CONFIG is OCI config JSON.
pack_image() {
  local work archive
  work=$(mktemp -d)
  archive=$(cached_archive "$1")
  tar -C "$2" --numeric-owner -cf "$work/layer.tar" .
  jq -n --argjson config "$3" --arg layer "sha256:$(sha256sum <"$work/layer.tar" | cut -c1-64)" \
    --arg arch "$(dpkg --print-architecture)" \
    '{architecture: $arch, os: "linux", config: $config, rootfs: {type: "layers", diff_ids: [$layer]}}' >"$work/config.json"
  jq -n --arg ref "$1" '[{Config: "config.json", RepoTags: [$ref], Layers: ["layer.tar"]}]' >"$work/manifest.json"
  mkdir -p "$cache/images"
  tar -C "$work" -cf "$archive.part" manifest.json config.json layer.tar
  mv "$archive.part" "$archive"
  rm -r "$work"
}

manifest_field() { tar -xOf "$1" manifest.json | jq -er ".[0].$2"; }

# The config names every layer by its hash, so it stands for the whole image.
image_id() { tar --force-local -xOf "$1" "$(manifest_field "$1" Config)" | sha256sum; }

# keep_image notes an archive as the content of its tag. A stopped node loads it when it starts.
keep_image() {
  local tag kept id
  tag=$(manifest_field "$1" 'RepoTags[0]') || die "$1 is not a tagged image archive"
  kept=$state/images/$(file_name "$tag")
  id=$(image_id "$1")
  [[ ! -e $kept.id || $(<"$kept.id") != "$id" ]] || return 0
  rm -f "$kept.tar"
  if [[ $1 == "$cache"/* ]]; then ln -s "$1" "$kept.tar"; else cp "$1" "$kept.tar"; fi
  echo "$id" >"$kept.id"
}

# sync_images imports and unpacks the kept images that node N lacks.
sync_images() {
  local n=$1 id loaded=$state/node$1/loaded
  powered "node$n" || return 0
  mkdir -p "$loaded"
  for id in "$state"/images/*.id; do
    cmp -s "$id" "$loaded/${id##*/}" && continue
    node_ctr "$n" images import "${id%.id}.tar" >/dev/null
    cp "$id" "$loaded/"
  done
}

cmd_load() {
  (($# == 1)) || usage
  local archive=$1
  [[ -f $archive ]] || archive=$(cached_archive "$1")
  [[ -f $archive ]] || die "'$1' is neither a file nor a cached image"
  (
    flock 9
    keep_image "$archive"
    each_node sync_images
  ) 9>"$state/images/lock"
}

pack_pause_image() {
  local root
  root=$(mktemp -d)
  chmod 755 "$root"
  cp /bin/busybox "$root/"
  pack_image "$pause_image" "$root" '{"Entrypoint":["/busybox","sleep","2147483647"]}'
  rm -r "$root"
}
