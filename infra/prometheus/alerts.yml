# docs/operations/monitoring.md says what each one means, and what to do.
groups:
  - name: mailpane
    rules:
      - alert: MailpaneSilent
        expr: absent(mailpane_node_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No figures are coming from Mailpane.
      - alert: MailpaneNodeDown
        expr: mailpane_node_up == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Node {{ $labels.node }} does not answer.
      - alert: MailpaneDatabaseDown
        expr: mailpane_component_up{component="database"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Node {{ $labels.node }} cannot reach the state database.
      - alert: MailpaneRedisDown
        expr: mailpane_component_up{component="redis"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} cannot reach Redis.
      - alert: MailpaneDiskLow
        expr: mailpane_disk_free_bytes / mailpane_disk_size_bytes < 0.1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Node {{ $labels.node }} has under a tenth of its disk free.
      - alert: MailpaneSyncLagging
        expr: mailpane_sync_lag_seconds > 900
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: An inbox on {{ $labels.node }} has not synced for 15 minutes.
      - alert: MailpanePushesSilent
        expr: sum(increase(mailpane_pushes_total[1h])) == 0 and sum(mailpane_watches) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Inboxes are watched, but Gmail has sent nothing for an hour.
      - alert: MailpaneWatchesLapsing
        expr: mailpane_watches_lapsing > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Watches on {{ $labels.node }} are not being renewed.
      - alert: MailpaneGrantsEnding
        expr: sum(mailpane_inboxes{state="needs_reconnect"}) / sum(mailpane_inboxes) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the inboxes need reconnecting.
      - alert: MailpaneIndexUnreadable
        expr: mailpane_inboxes{state="unreadable"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The files of an inbox on {{ $labels.node }} cannot be read.
      - alert: MailpaneInboxesFailing
        expr: mailpane_inboxes{state="failing"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: An inbox on {{ $labels.node }} cannot sync, or lacks mail.
      - alert: MailpaneBackfillStalled
        expr: mailpane_backfill_messages > 0 and changes(mailpane_backfill_messages[1h]) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The backfill on {{ $labels.node }} has not moved for an hour.
      - alert: MailpaneOutboxStuck
        expr: mailpane_outbox_oldest_seconds > 600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A change on {{ $labels.node }} has waited 10 minutes for Gmail.
      - alert: MailpaneChangesFailing
        expr: delta(mailpane_outbox_failures[1h]) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Gmail is refusing changes on {{ $labels.node }}.
      - alert: MailpaneSendsInDoubt
        expr: mailpane_sends_in_doubt > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A send on {{ $labels.node }} may or may not have gone out.
      - alert: MailpaneProjectQuotaHigh
        expr: sum(mailpane_quota_units) > 0.9 * max(mailpane_project_quota_units)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nine tenths of the Google project's quota are in use.
      - alert: MailpaneToolsFailing
        expr: >-
          sum(rate(mailpane_tool_failures_total[10m]))
          / sum(rate(mailpane_tool_seconds_count[10m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of tool calls end in a server error.
      - alert: MailpaneReadsSlow
        expr: >-
          histogram_quantile(0.99, sum by (node, le) (
          rate(mailpane_tool_seconds_bucket{tool=~"show_inbox|inbox_view_page|gmail_curate_inbox"}[10m]))) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Lists on {{ $labels.node }} take over half a second.
      - alert: MailpaneWebhooksBackedUp
        expr: mailpane_webhooks_waiting > 1000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over 1,000 webhook deliveries wait on {{ $labels.node }}.
