# shellcheck shell=bash
# The control plane: etcd, the API server, the controllers, DNS and the lab's stand-in for a cloud.

build_programs() {
  command -v go >/dev/null || die "go is not on PATH; it is needed to build the lab's controllers"
  CGO_ENABLED=0 go build -C "$here" -buildvcs=false -ldflags='-s -w' -o "$cache/bin/" ./cmd/...
}

create_credentials() {
  local token
  openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=lab -keyout "$state/tls.key" -out "$state/tls.crt" \
    -addext "subjectAltName=IP:$api,IP:10.96.0.1,DNS:kubernetes.default.svc" 2>/dev/null
  token=$(openssl rand -hex 16)
  (
    umask 077
    echo "$token,admin,admin,system:masters" >"$state/tokens.csv"
    cat >"$KUBECONFIG" <<YAML
apiVersion: v1
kind: Config
clusters: [{name: lab, cluster: {server: "https://$api:6443", certificate-authority-data: "$(base64 -w0 "$state/tls.crt")"}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: lab, context: {cluster: lab, user: admin}}]
current-context: lab
YAML
  )
}

cmd_control-init() {
  cd "$state"
  etcd --data-dir etcd --logger zap --log-level warn >log/etcd.log 2>&1 &
  kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address="$api" --bind-address="$api" \
    --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv \
    --authorization-mode=RBAC --allow-privileged --service-cluster-ip-range="$service_range" \
    --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=tls.key \
    --service-account-signing-key-file=tls.key --kubelet-preferred-address-types=InternalIP >log/apiserver.log 2>&1 &
  echo $! >apiserver.process
  retry kubectl get --raw /readyz
  kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --root-ca-file=tls.crt \
    --service-account-private-key-file=tls.key >log/controller-manager.log 2>&1 &
  kube-scheduler --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 >log/scheduler.log 2>&1 &
  # The 30 s cache is what kubeadm and kind ship; stale answers are part of real clusters.
  cat >Corefile <<COREFILE
.:53 {
  bind $api
  kubernetes cluster.local in-addr.arpa {
    kubeconfig $KUBECONFIG lab
    pods insecure
    ttl 30
  }
  cache 30
}
COREFILE
  coredns -conf Corefile >log/coredns.log 2>&1 &
  "$cache/bin/lab-cloud" -kubeconfig kubeconfig -volumes "$state/volumes" -addresses "$load_balancer_range" \
    >log/cloud.log 2>&1 &
  wait
}
