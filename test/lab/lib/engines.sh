# shellcheck shell=bash
# Packs real engines from Debian and conda-forge as images laid out like the upstream ones (paths,
# PATH, user). The upstream entrypoint scripts are absent: a pod must name its command.
# Each recipe fills $root and sets $config.

image_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

# bootstrap_debian TARGET OPTIONS... makes a Debian 12 from the same mirror as the host's, if that is one.
bootstrap_debian() {
  local sources=()
  if grep -qs bookworm /etc/apt/sources.list.d/debian.sources; then sources=(/etc/apt/sources.list.d/debian.sources); fi
  mmdebstrap -q "${@:2}" --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    bookworm "$1" "${sources[@]}" </dev/null
}

# add_debian unpacks a minimal Debian with a comma-separated list of packages.
add_debian() {
  local tarball=$cache/debian-${1//,/+}.tar
  if [[ ! -e $tarball ]]; then
    bootstrap_debian "$tarball.part" --variant=essential --include="$1" --format=tar
    mv "$tarball.part" "$tarball"
  fi
  mkdir "$root"
  tar -C "$root" -xf "$tarball"
  rm -rf "${root:?}/etc/apt"
}

add_conda() {
  need_micromamba "$1"
  micromamba create -y -q --always-copy -p "$root/opt/engine" --relocate-prefix /opt/engine \
    --override-channels -c conda-forge "$@"
}

# maven_dependency GOAL OPTIONS...
maven_dependency() {
  command -v mvn >/dev/null || die "mvn is not on PATH; it is needed to fetch $engine"
  mvn -q -B "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:$1" "${@:2}"
}

# add_maven_zip GROUP:ARTIFACT:VERSION SHA256 FOLDER
add_maven_zip() {
  local work=${root%/root}/maven
  maven_dependency copy -Dartifact="$1:zip" -DoutputDirectory="$work"
  [[ $(sha256sum <"$(echo "$work"/*.zip)") == "$2  -" ]] || die "$1 does not have the checksum $2"
  mkdir -p "$3"
  /bin/busybox unzip -q "$work"/*.zip -d "$3"
  rm -r "$work"
}

# add_user NAME ID FOLDERS...
add_user() {
  local dir
  sed -i "/^$1:/d" "$root/etc/passwd" "$root/etc/group"
  echo "$1:x:$2:$2::/nonexistent:/bin/sh" >>"$root/etc/passwd"
  echo "$1:x:$2:" >>"$root/etc/group"
  for dir in "${@:3}"; do
    mkdir -p "$root$dir"
    chown -R "$2:$2" "$root$dir"
  done
}

# Debian has one version of an engine, and the tag must not claim another.
need_debian_version() {
  local found
  found=$(dpkg-query --admindir="$root/var/lib/dpkg" -W -f '${Version}' "$1")
  [[ $found == "$version"-* ]] || die "Debian has $1 $found, not $version"
}

recipe_redis() {
  local program
  add_debian bash
  add_conda "$engine-server=$version"
  add_user "$engine" 999 /data
  for program in "$root"/opt/engine/bin/{redis,valkey}-*; do ln -s "${program#"$root"}" "$root/usr/local/bin/"; done
  config='{"Env":["PATH='$image_path'"],"WorkingDir":"/data","Cmd":["'$engine'-server"]}'
}

recipe_valkey() { recipe_redis; }

# Maven has the jars of 3.9, and Debian those of 3.8.0 and the start scripts.
recipe_zookeeper() {
  local home=/apache-zookeeper-$version-bin jars=/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar:/usr/share/java/servlet-api.jar
  add_debian zookeeper,default-jre-headless,mawk,netcat-openbsd
  if [[ $version == 3.9.6 ]]; then
    rm -r "$root/usr/share/java"
    maven_dependency copy-dependencies -f "$here/zookeeper.pom.xml" -DoutputDirectory="$root$home/lib"
    [[ $(cd "$root$home/lib" && sha256sum ./*.jar | LC_ALL=C sort | sha256sum) == '89d78af67a407ff8a2edc16d5bc2a88f3a333b526d0fccfc19e0fc271568238d  -' ]] || die "the jars of ZooKeeper $version have changed"
    jars="$home/lib/*"
  else
    need_debian_version zookeeper
  fi
  add_user zookeeper 1000 /data /datalog /logs /conf
  mkdir -p "$root$home"
  cp -r "$root/usr/share/zookeeper/bin" "$root$home/"
  # Debian's zkEnv.sh fixes its own folders; upstream's follows ZOOCFGDIR.
  rm "$root$home/bin/zkEnv.sh"
  echo "JARS='$jars'" >"$root$home/bin/zkEnv.sh"
  cat >>"$root$home/bin/zkEnv.sh" <<'SH'
ZOOCFG=${ZOOCFGDIR:=/conf}/${ZOOCFG:-zoo.cfg} ZOO_LOG_DIR=${ZOO_LOG_DIR:-/logs} JAVA=java
CLASSPATH=$ZOOCFGDIR:$JARS:$CLASSPATH
SERVER_JVMFLAGS="-Xmx${ZK_SERVER_HEAP:-1000}m $SERVER_JVMFLAGS"
SH
  config='{"Env":["PATH='$image_path:$home'/bin","ZOOCFGDIR=/conf"],"WorkingDir":"'$home'","Cmd":["zkServer.sh","start-foreground"]}'
}

# The search servers refuse to start in a cluster below 65,535 open files. Where the machine allows fewer,
# the image reports 65,535 to that check. The machine's own cap still holds, and tests stay far below it.
claim_enough_files() {
  (($(ulimit -Hn) < 65535)) || return 0
  gcc -shared -fPIC -o "$root/usr/lib/nofile.so" -xc - <<'C'
#define _GNU_SOURCE
#include <sys/resource.h>
int getrlimit(__rlimit_resource_t resource, struct rlimit *limit) {
  int failed = prlimit(0, resource, 0, limit);
  if (!failed && resource == RLIMIT_NOFILE) limit->rlim_cur = limit->rlim_max = 65535;
  return failed;
}
C
  echo /usr/lib/nofile.so >"$root/etc/ld.so.preload"
}

# Elastic's build for integration tests has security, and few other modules.
recipe_elasticsearch() {
  local home=/usr/share/elasticsearch
  local -A checksums=(
    [8.19.0]=14833b2d86c30656901f92049f81fb5777a8e4545413c8656cd1a21b55173033
    [9.1.0]=be5c5440bb6344cee4070f8f77a6c3cd72363db494944047cdd93748c4e19111
  )
  [[ -v checksums[$version] ]] || die "Elasticsearch is pinned for ${!checksums[*]} only"
  add_debian bash
  add_conda openjdk=21
  add_maven_zip "org.elasticsearch.distribution.integ-test-zip:elasticsearch:$version" "${checksums[$version]}" "$root/usr/share"
  mv "$root$home-$version" "$root$home"
  ln -s /opt/engine/lib/jvm "$root$home/jdk"
  rm -rf "$root$home/config/jvm.options.d"
  add_user elasticsearch 1000 $home/{data,logs,plugins,config/jvm.options.d}
  # As in Elastic's image, it logs JSON to the console, and any user of group 0 can run it.
  printf '%s\n' status=error appender.out.{type=Console,name=out,layout.type=ECSJsonLayout,layout.dataset=elasticsearch.server} \
    rootLogger.{level=info,appenderRef.out.ref=out} >"$root$home/config/log4j2.properties"
  chown -R 1000:0 "$root$home"
  chmod -R g=u "$root$home"
  claim_enough_files
  config='{"User":"1000:0","Env":["PATH='$image_path:$home/jdk/bin:$home'/bin"],"WorkingDir":"'$home'","Cmd":["elasticsearch"]}'
}

recipe_opensearch() {
  local home=/usr/share/opensearch launcher
  add_debian bash
  add_conda "opensearch=$version" openjdk=21
  launcher=$(readlink -f "$root/opt/engine/bin/opensearch")
  mv "${launcher%/bin/*}" "$root$home"
  ln -s /opt/engine/lib/jvm "$root$home/jdk"
  add_user opensearch 1000 $home $home/{data,logs,plugins}
  claim_enough_files
  config='{"User":"1000","Env":["PATH='$image_path:$home/jdk/bin:$home'/bin","JAVA_HOME='$home'/jdk"],"WorkingDir":"'$home'","Cmd":["opensearch"]}'
}

recipe_opensearch-secured() {
  local home=$root/usr/share/opensearch
  [[ $version == 2.19.1 ]] || die "the security plugin is pinned for OpenSearch 2.19.1 only"
  recipe_opensearch
  add_maven_zip org.opensearch.plugin:opensearch-security:2.19.1.0 94a04f12ac6033902209fac1e4e512618d45beee604bbf0e42c3ed79c55220cf "$home/plugins/opensearch-security"
  mv "$home/plugins/opensearch-security/config" "$home/config/opensearch-security"
  # As in Elastic's image, any user of group 0 can run it.
  chown -R 1000:0 "$home"
  chmod -R g=u "$home"
}

recipe_gluster() {
  add_debian glusterfs-server,attr,xfsprogs,mount
  need_debian_version glusterfs-server
  bootstrap_debian /dev/null --variant=apt --customize-hook="upload ${here@Q}/../../images/gluster/build-quota /build-quota" \
    --chrooted-customize-hook="bash /build-quota ${version@Q} /mended" --customize-hook="sync-out /mended ${root@Q}"
  config='{"Env":["PATH='$image_path'"],"Cmd":["glusterd","-N"]}'
}

# The programs of test/clients. The version only tells one state of them from another.
recipe_clients() {
  local from=$here/../clients into=$root/clients
  add_debian bash
  add_conda python=3.15 nodejs=26 openjdk=25
  cp -r "$from" "$into"
  python3 -m pip install -q --target "$into/python" -r "$from/requirements.txt"
  npm install --silent --ignore-scripts --prefix "$into"
  mvn -q -B -f "$into/pom.xml" compile dependency:copy-dependencies
  CGO_ENABLED=0 go build -C "$from" -o "$into/go-clients" .
  chmod -R a+rX "$root/clients"
  config='{"User":"1000","Env":["PATH=/opt/engine/bin:'$image_path'","PYTHONPATH=/clients/python"],"WorkingDir":"/clients"}'
}

cmd_engine() {
  (($# == 2)) || usage
  local engine=$1 version=$2 ref=lab.local/$1:$2 root config
  declare -F "recipe_$engine" >/dev/null || die "no recipe for '$engine'"
  (
    flock 9
    [[ ! -e $(cached_archive "$ref") ]] || exit 0
    root=$(mktemp -d)/root
    trap 'rm -rf --one-file-system "${root%/root}"' EXIT
    "recipe_$engine"
    pack_image "$ref" "$root" "$config"
  ) 9>"$cache/engines.lock" >&2
  cmd_load "$ref"
  echo "$ref"
}
