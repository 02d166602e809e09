# promtool test rules. Each case is sound for an hour, and at fault from then on.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'mailpane_node_up{node="a"}', values: 1x60 stale}
    alert_rule_test:
      - {alertname: MailpaneSilent, eval_time: 60m}
      - alertname: MailpaneSilent
        eval_time: 140m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No figures are coming from Mailpane.
  - interval: 1m
    input_series:
      - {series: 'mailpane_node_up{node="a"}', values: 1x60 0x80}
    alert_rule_test:
      - {alertname: MailpaneNodeDown, eval_time: 60m}
      - alertname: MailpaneNodeDown
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, severity: critical}
            exp_annotations:
              summary: Node a does not answer.
  - interval: 1m
    input_series:
      - {series: 'mailpane_component_up{node="a",component="database"}', values: 1x60 0x80}
    alert_rule_test:
      - {alertname: MailpaneDatabaseDown, eval_time: 60m}
      - alertname: MailpaneDatabaseDown
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, component: database, severity: critical}
            exp_annotations:
              summary: Node a cannot reach the state database.
  - interval: 1m
    input_series:
      - {series: 'mailpane_component_up{node="a",component="redis"}', values: 1x60 0x80}
    alert_rule_test:
      - {alertname: MailpaneRedisDown, eval_time: 60m}
      - alertname: MailpaneRedisDown
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, component: redis, severity: warning}
            exp_annotations:
              summary: Node a cannot reach Redis.
  - interval: 1m
    input_series:
      - {series: 'mailpane_disk_free_bytes{node="a"}', values: 11x60 9x80}
      - {series: 'mailpane_disk_size_bytes{node="a"}', values: 100x60 100x80}
    alert_rule_test:
      - {alertname: MailpaneDiskLow, eval_time: 60m}
      - alertname: MailpaneDiskLow
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, severity: critical}
            exp_annotations:
              summary: Node a has under a tenth of its disk free.
  - interval: 1m
    input_series:
      - {series: 'mailpane_sync_lag_seconds{node="a"}', values: 300x60 960+60x80}
    alert_rule_test:
      - {alertname: MailpaneSyncLagging, eval_time: 60m}
      - alertname: MailpaneSyncLagging
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, severity: critical}
            exp_annotations:
              summary: An inbox on a has not synced for 15 minutes.
  - interval: 1m
    input_series:
      - {series: 'mailpane_pushes_total{node="a"}', values: 0+1x60 60x80}
      - {series: 'mailpane_watches{node="a"}', values: 3x60 3x80}
    alert_rule_test:
      - {alertname: MailpanePushesSilent, eval_time: 60m}
      - alertname: MailpanePushesSilent
        eval_time: 140m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Inboxes are watched, but Gmail has sent nothing for an hour.
  - interval: 1m
    input_series:
      - {series: 'mailpane_watches_lapsing{node="a"}', values: 0x60 2x80}
    alert_rule_test:
      - {alertname: MailpaneWatchesLapsing, eval_time: 60m}
      - alertname: MailpaneWatchesLapsing
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: Watches on a are not being renewed.
  - interval: 1m
    input_series:
      - {series: 'mailpane_inboxes{node="a",state="needs_reconnect"}', values: 1x60 9x80}
      - {series: 'mailpane_inboxes{node="a",state="ready"}', values: 49x60 41x80}
    alert_rule_test:
      - {alertname: MailpaneGrantsEnding, eval_time: 60m}
      - alertname: MailpaneGrantsEnding
        eval_time: 140m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over a tenth of the inboxes need reconnecting.
  - interval: 1m
    input_series:
      - {series: 'mailpane_inboxes{node="a",state="unreadable"}', values: 0x60 1x80}
    alert_rule_test:
      - {alertname: MailpaneIndexUnreadable, eval_time: 60m}
      - alertname: MailpaneIndexUnreadable
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, state: unreadable, severity: critical}
            exp_annotations:
              summary: The files of an inbox on a cannot be read.
  - interval: 1m
    input_series:
      - {series: 'mailpane_inboxes{node="a",state="failing"}', values: 0x60 1x80}
    alert_rule_test:
      - {alertname: MailpaneInboxesFailing, eval_time: 60m}
      - alertname: MailpaneInboxesFailing
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, state: failing, severity: warning}
            exp_annotations:
              summary: An inbox on a cannot sync, or lacks mail.
  - interval: 1m
    input_series:
      - {series: 'mailpane_backfill_messages{node="a"}', values: 900-10x60 300x80}
    alert_rule_test:
      - {alertname: MailpaneBackfillStalled, eval_time: 60m}
      - alertname: MailpaneBackfillStalled
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: The backfill on a has not moved for an hour.
  - interval: 1m
    input_series:
      - {series: 'mailpane_outbox_oldest_seconds{node="a"}', values: 2x60 660+60x80}
    alert_rule_test:
      - {alertname: MailpaneOutboxStuck, eval_time: 60m}
      - alertname: MailpaneOutboxStuck
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, severity: critical}
            exp_annotations:
              summary: A change on a has waited 10 minutes for Gmail.
  - interval: 1m
    input_series:
      - {series: 'mailpane_outbox_failures{node="a"}', values: 30x60 31+1x80}
    alert_rule_test:
      - {alertname: MailpaneChangesFailing, eval_time: 60m}
      - alertname: MailpaneChangesFailing
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: Gmail is refusing changes on a.
  - interval: 1m
    input_series:
      - {series: 'mailpane_sends_in_doubt{node="a"}', values: 0x60 1x80}
    alert_rule_test:
      - {alertname: MailpaneSendsInDoubt, eval_time: 60m}
      - alertname: MailpaneSendsInDoubt
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: A send on a may or may not have gone out.
  - interval: 1m
    input_series:
      - {series: 'mailpane_quota_units{node="a"}', values: 800x60 950x80}
      - {series: 'mailpane_project_quota_units{node="a"}', values: 1000x60 1000x80}
    alert_rule_test:
      - {alertname: MailpaneProjectQuotaHigh, eval_time: 60m}
      - alertname: MailpaneProjectQuotaHigh
        eval_time: 140m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Nine tenths of the Google project's quota are in use.
  - interval: 1m
    input_series:
      - {series: 'mailpane_tool_failures_total{node="a"}', values: 0+1x60 70+10x80}
      - {series: 'mailpane_tool_seconds_count{node="a"}', values: 0+100x60 6100+100x80}
    alert_rule_test:
      - {alertname: MailpaneToolsFailing, eval_time: 60m}
      - alertname: MailpaneToolsFailing
        eval_time: 140m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Over 5% of tool calls end in a server error.
  - interval: 1m
    input_series:
      - {series: 'mailpane_tool_seconds_bucket{node="a",tool="show_inbox",le="0.5"}', values: 0+100x60 6090+90x80}
      - {series: 'mailpane_tool_seconds_bucket{node="a",tool="show_inbox",le="1.0"}', values: 0+100x60 6100+100x80}
      - {series: 'mailpane_tool_seconds_bucket{node="a",tool="show_inbox",le="+Inf"}', values: 0+100x60 6100+100x80}
    alert_rule_test:
      - {alertname: MailpaneReadsSlow, eval_time: 60m}
      - alertname: MailpaneReadsSlow
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: Lists on a take over half a second.
  - interval: 1m
    input_series:
      - {series: 'mailpane_webhooks_waiting{node="a"}', values: 5x60 2000x80}
    alert_rule_test:
      - {alertname: MailpaneWebhooksBackedUp, eval_time: 60m}
      - alertname: MailpaneWebhooksBackedUp
        eval_time: 140m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations:
              summary: Over 1,000 webhook deliveries wait on a.
