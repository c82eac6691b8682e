# ray up cluster/aws.yaml
#
# A head, and CPU and GPU workers that start from zero. Replace each value in capitals.
# Install `raybench[server]` where you run `ray up`, which may warn of the legacy fields `head_node`
# and `worker_nodes`. The cluster needs:
#
# - PRIVATE_SUBNET_ID: a subnet that reaches S3, the Hub and your registry. If the registry needs a
#   login, put it under `initialization_commands`.
# - SECURITY_GROUP_ID: a group that admits its members, and SSH from your machine.
# - WORKER_INSTANCE_PROFILE: a role that can use the store.
# - HEAD_INSTANCE_PROFILE: a role that can also start instances, and pass them the workers' role.
# - GPU_AMI_ID: Ubuntu with Docker, the NVIDIA container toolkit and driver 580. This prints the id
#   of AWS's Deep Learning Base AMI, whose release notes name its driver:
#     aws ssm get-parameter --region us-west-2 --query Parameter.Value --output text \
#       --name /aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
# - EC2 quotas, which count vCPUs, and for GPUs are often 0 in a new account: 384 of "All G and VT
#   Spot Instance Requests", 384 of "Running On-Demand G and VT instances", and 36 of standard
#   on-demand instances. Without the spot quota, every GPU node is on demand.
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
