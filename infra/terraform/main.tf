terraform {
  required_version = ">= 1.5"
  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.33"
    }
  }
}

variable "project" {
  description = "The Google Cloud project of the OAuth client. Gmail publishes to no other."
  type        = string
}

variable "public_url" {
  description = "MAILPANE_PUBLIC_URL."
  type        = string
  validation {
    condition     = startswith(var.public_url, "https://")
    error_message = "Pub/Sub pushes only to an https address."
  }
}

provider "google" {
  project = var.project
}

data "google_project" "this" {}

locals {
  endpoint = "${trimsuffix(var.public_url, "/")}/api/v1/google/webhook/gmail"
}

resource "google_project_service" "api" {
  for_each           = toset(["gmail", "iam", "pubsub"])
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

resource "google_pubsub_topic" "mail" {
  name       = "mailpane"
  depends_on = [google_project_service.api]
}

resource "google_pubsub_topic_iam_member" "gmail_publishes" {
  topic  = google_pubsub_topic.mail.id
  role   = "roles/pubsub.publisher"
  member = "serviceAccount:gmail-api-push@system.gserviceaccount.com"
}

resource "google_service_account" "push" {
  account_id   = "mailpane-push"
  display_name = "Named in the token of each push to Mailpane"
  depends_on   = [google_project_service.api]
}

resource "google_service_account_iam_member" "pubsub_signs" {
  service_account_id = google_service_account.push.name
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = "serviceAccount:service-${data.google_project.this.number}@gcp-sa-pubsub.iam.gserviceaccount.com"
  depends_on         = [google_pubsub_topic.mail]
}

resource "google_pubsub_subscription" "push" {
  name  = "mailpane-push"
  topic = google_pubsub_topic.mail.id

  # A notification only says "look now", and polling has found an old one's mail long since.
  message_retention_duration = "600s"

  expiration_policy {
    ttl = "" # Never.
  }

  retry_policy {
    minimum_backoff = "5s"
    maximum_backoff = "60s"
  }

  push_config {
    push_endpoint = local.endpoint
    oidc_token {
      service_account_email = google_service_account.push.email
      audience              = local.endpoint
    }
  }

  depends_on = [google_service_account_iam_member.pubsub_signs]
}

output "settings" {
  description = "For every node."
  value       = <<-EOT
    MAILPANE_PUBSUB_TOPIC=${google_pubsub_topic.mail.id}
    MAILPANE_PUSH_AUDIENCE=${local.endpoint}
    MAILPANE_PUSH_SERVICE_ACCOUNT=${google_service_account.push.email}
  EOT
}
