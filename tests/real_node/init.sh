# The guest's first process. /settings names the ports that lead to the host's loopback.
# shellcheck shell=sh
export PATH=/bin

if [ ! -e /switched ]; then
    # runc cannot pivot away from an initramfs.
    /bin/busybox --install -s /bin
    mkdir /new && mount -t tmpfs -o size=90% root /new
    for each in /*; do [ "$each" = /new ] || cp -a "$each" /new; done
    touch /new/switched
    exec switch_root /new /init
fi

. /settings
mkdir -p /proc /sys /dev /run /tmp /var/log
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
mount --make-rshared /
mount --bind /bin /bin && mount -o remount,bind,ro /bin  # Or runc would copy itself for each container.
depmod
modprobe -a virtio_pci virtio_net overlay veth

hostname "$NODE"
echo "127.0.0.1 localhost" >/etc/hosts
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
: >/etc/resolv.conf
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
# So 127.0.0.1:PORT means the same here and on the host, and one image name serves both.
for port in $PORTS; do nc -ll -p "$port" -e nc "$HOST_ALIAS" "$port" & done

GOMAXPROCS=1 GOGC=400 containerd --config /etc/containerd.toml >/var/log/containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.2; done
GOGC=400 kubelet --config /etc/kubelet.json --kubeconfig /etc/kubeconfig --node-labels "$LABELS" --node-ip 10.0.2.15
poweroff -f
