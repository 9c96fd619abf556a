# Headless, since each pod has metrics of its own and must be scraped by itself.
apiVersion: v1
kind: Service
metadata:
  name: trimtab-metrics
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: trimtab
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
