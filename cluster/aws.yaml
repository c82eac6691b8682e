# ray up cluster/aws.yaml
#
# A head, and CPU and GPU workers that start from zero. Replace each value in capitals.
# docs/guides/cluster.md says what the quota, the AMI, the subnet, the security group and the roles need.
cluster_name: raybench
auth_mode: token
max_workers: 10
upscaling_speed: 1.0
idle_timeout_minutes: 5

provider:
  # Ray's own AWS provider, with `Fallbacks` added. `ray up` needs raybench[server] installed.
  type: external
  module: raybench._engine.ec2.WithFallbacks
  region: us-west-2
  # No node gets a public address, so run `ray up` from inside the VPC or over a VPN.
  use_internal_ips: true
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: REGISTRY/raybench:VERSION
  container_name: raybench
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    # The head runs the driver and no trial.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      IamInstanceProfile: {Name: HEAD_INSTANCE_PROFILE}
      <<: &every_node
        # Ray's default image is from 2023, and its NVIDIA driver is too old for torch.
        ImageId: GPU_AMI_ID
        SubnetIds: [PRIVATE_SUBNET_ID]
        # Without a group of yours, Ray makes one that opens SSH to the world.
        SecurityGroupIds: [SECURITY_GROUP_ID]
        BlockDeviceMappings:
          - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}}
  # For making noise and tokenising, which would otherwise start GPU nodes.
  cpu:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 16}
    node_config:
      <<: *every_node
      InstanceType: m6i.4xlarge
      IamInstanceProfile: {Name: WORKER_INSTANCE_PROFILE}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 48, GPU: 4}
    node_config:
      <<: *every_node
      InstanceType: g5.12xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: WORKER_INSTANCE_PROFILE}
      # Tried in order when EC2 refuses, for want of capacity or of quota. Each has the `resources`
      # above. The last is on demand: remove it to wait for spot nodes instead.
      Fallbacks:
        - {InstanceType: g6.12xlarge}
        - {InstanceMarketOptions: null}

# The image has everything, and an external provider has no defaults.
file_mounts: {}
file_mounts_sync_continuously: false
cluster_synced_files: []
rsync_exclude: []
rsync_filter: []
initialization_commands: []
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

# These run in the node's container, where a second `ray up` finds Ray still running.
head_start_ray_commands:
  - ray stop
  # The dashboard stays on the head's loopback: reach it with `ray dashboard cluster/aws.yaml`.
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
