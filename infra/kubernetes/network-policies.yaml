apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-by-default}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: dns}
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
          podSelector: {matchLabels: {k8s-app: kube-dns}}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
# PostgreSQL, S3, the Git server and Hugging Face. Narrow these ranges to yours.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: stores}
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    - to: [{ipBlock: {cidr: 10.0.0.0/8}}, {ipBlock: {cidr: 172.16.0.0/12}}, {ipBlock: {cidr: 192.168.0.0/16}}]
      ports: [{port: 5432}]
    - to: [{ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}}]  # not a cloud's metadata service
      ports: [{port: 443}]
    - to: [{namespaceSelector: {matchLabels: {tenuto/stores: "true"}}}]  # if they run in this Kubernetes cluster
---
# A Ray cluster's nodes reach each other on ports that they choose as they run.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ray-serving}
spec:
  podSelector: &nodes {matchLabels: {tenuto/ray: serving}}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{podSelector: *nodes}]}]
  egress: [{to: [{podSelector: *nodes}]}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ray-training}
spec:
  podSelector: &nodes {matchLabels: {tenuto/ray: training}}
  policyTypes: [Ingress, Egress]
  ingress: [{from: [{podSelector: *nodes}]}]
  egress: [{to: [{podSelector: *nodes}]}]
---
# The operator deploys through the dashboard's port, and checks Serve's.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: kuberay-operator}
spec:
  podSelector: {matchLabels: {ray.io/node-type: head}}
  policyTypes: [Ingress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {tenuto/operator: "true"}}}]
      ports: [{port: 8265}, {port: 8000}]
---
# Your ingress controller and your Prometheus.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: api}
spec:
  podSelector: {matchLabels: {tenuto/ray: serving}}
  policyTypes: [Ingress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {tenuto/client: "true"}}}]
      ports: [{port: 8000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: mlflow}
spec:
  podSelector: {matchLabels: {app: mlflow}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchExpressions: [{key: app, operator: In, values: [registry, scheduler]}]}
        - podSelector: {matchLabels: {tenuto/ray: training, ray.io/node-type: head}}
      ports: [{port: 5000}]
---
# Any pod may try. The policy above says which get in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: to-mlflow}
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {matchLabels: {app: mlflow}}}]
      ports: [{port: 5000}]
